- name: Stage the web configuration
  ansible.builtin.copy:
    content: "{{ ibs_exporter_web_config | to_nice_yaml }}"
    dest: /etc/ibs_exporter/web.staged.yaml
    group: ibs_exporter
    mode: "0640"
  diff: false

# Before anything that the agent reads is written, and as its user.
- name: Check the configuration, its files, and whether it needs a restart
  ansible.builtin.command:
    cmd: >-
      runuser -u ibs_exporter -- ibs_exporter check-config --open-files
      --web.config.file=web.staged.yaml --reload-from=/etc/ibs_exporter/ibs_exporter.yaml -
    chdir: /etc/ibs_exporter
    stdin: "{{ ibs_exporter_config | to_nice_yaml }}"
  register: ibs_exporter_check
  check_mode: false
  changed_when: ibs_exporter_check.rc != 0
  # An old file that is bad is no reason to keep it.
  failed_when: ibs_exporter_check.rc > 1 and not ibs_exporter_check.stderr.startswith("/etc/ibs_exporter/ibs_exporter.yaml:")
  ignore_errors: "{{ ansible_check_mode }}"
  notify: Restart ibs_exporter

# The unit makes the usual folder, and lets the agent write nowhere else.
- name: Look for a history folder of the configuration's own
  ansible.builtin.stat:
    path: "{{ ibs_exporter_storage_path }}"
  register: ibs_exporter_storage
  when: ibs_exporter_has_own_storage | bool

# One that is there may have other users, so its owner stays.
- name: Make that folder
  ansible.builtin.file:
    path: "{{ ibs_exporter_storage_path }}"
    state: directory
    owner: ibs_exporter
    group: ibs_exporter
    mode: "0750"
  when: ibs_exporter_has_own_storage | bool and not ibs_exporter_storage.stat.exists

- name: Write the configuration
  ansible.builtin.copy:
    content: "{{ ibs_exporter_config | to_nice_yaml }}"
    dest: /etc/ibs_exporter/ibs_exporter.yaml
    mode: "0644"
    validate: ibs_exporter check-config %s
  notify: Reload ibs_exporter

# The agent follows this file by itself.
- name: Write the web configuration
  ansible.builtin.copy:
    content: "{{ ibs_exporter_web_config | to_nice_yaml }}"
    dest: /etc/ibs_exporter/web.yaml
    group: ibs_exporter
    mode: "0640"
  diff: false
  when: ibs_exporter_web_config | length > 0

- name: Make the folder for the unit's additions
  ansible.builtin.file:
    path: /etc/systemd/system/ibs_exporter.service.d
    state: directory
    mode: "0755"

- name: Add to the unit
  ansible.builtin.copy:
    # The comment makes turning TLS or passwords on or off a restart.
    content: |
      [Service]
      {% if ibs_exporter_web_config %}
      # With {{ ibs_exporter_web_config | dict2items | selectattr("value") | map(attribute="key") | sort | join(", ") }}
      Environment=WEB_ARGS=--web.config.file=/etc/ibs_exporter/web.yaml
      {% endif %}
      {% if ibs_exporter_has_own_storage | bool %}
      ReadWritePaths={{ ibs_exporter_storage_path | replace("%", "%%") | to_json }}
      {% endif %}
    dest: /etc/systemd/system/ibs_exporter.service.d/ansible.conf
    mode: "0644"
  notify: Restart ibs_exporter

- name: Grant or withhold the capabilities for detail
  vars:
    ibs_exporter_detail: "{{ ibs_exporter_effective.attribution.detail.enabled | default('local') }}"
    ibs_exporter_has_detail: "{{ ibs_exporter_detail == 'local' or ibs_exporter_detail | bool }}"
  ansible.builtin.file:
    path: /etc/systemd/system/ibs_exporter.service.d/detail.conf
    src: "{{ omit if ibs_exporter_has_detail | bool else '/usr/share/ibs_exporter/no-detail.conf' }}"
    state: "{{ 'absent' if ibs_exporter_has_detail | bool else 'link' }}"
  notify: Restart ibs_exporter
