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
    dest: /etc/systemd/system/ibs_exporter.service.d/ansible.conf
    mode: "0644"
  notify: Restart ibs_exporter

- name: Grant or withhold the capabilities for detail
  vars:
    # What this host gets, after its overrides.
    ibs_exporter_effective: "{{ ibs_exporter_check.stdout | default('', true) | from_yaml or ibs_exporter_config }}"
    ibs_exporter_has_detail: "{{ ibs_exporter_effective.attribution.detail.enabled | default(false) }}"
  ansible.builtin.file:
    path: /etc/systemd/system/ibs_exporter.service.d/detail.conf
    src: "{{ '/usr/share/ibs_exporter/detail.conf' if ibs_exporter_has_detail | bool else omit }}"
    state: "{{ 'link' if ibs_exporter_has_detail | bool else 'absent' }}"
  notify: Restart ibs_exporter
