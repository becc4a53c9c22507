# First, so that a bad configuration changes nothing.
- name: Check the configuration, and whether it needs a restart
  ansible.builtin.command:
    cmd: ibs_exporter check-config --reload-from=/etc/ibs_exporter/ibs_exporter.yaml -
    stdin: "{{ ibs_exporter_config | to_nice_yaml }}"
  register: ibs_exporter_check
  check_mode: false
  changed_when: ibs_exporter_check.rc != 0
  # An old file that is bad is no reason to keep it.
  failed_when: ibs_exporter_check.rc > 1 and not ibs_exporter_check.stderr.startswith("/etc/")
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
      Environment=ARGS=--web.config.file=/etc/ibs_exporter/web.yaml
      {% endif %}
    dest: /etc/systemd/system/ibs_exporter.service.d/ansible.conf
    mode: "0644"
  notify: Restart ibs_exporter

- name: Grant or withhold the capabilities for detail
  ansible.builtin.file:
    path: /etc/systemd/system/ibs_exporter.service.d/detail.conf
    src: "{{ '/usr/share/ibs_exporter/detail.conf' if ibs_exporter_allow_detail | bool else omit }}"
    state: "{{ 'link' if ibs_exporter_allow_detail | bool else 'absent' }}"
  notify: Restart ibs_exporter
