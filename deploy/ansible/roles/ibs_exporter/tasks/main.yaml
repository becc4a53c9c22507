- name: Install
  ansible.builtin.import_tasks: install.yaml

- name: Configure
  ansible.builtin.import_tasks: configure.yaml

- name: Put the changes in force
  ansible.builtin.meta: flush_handlers

- name: Run the agent
  ansible.builtin.systemd:
    name: ibs_exporter
    state: started
    enabled: true
