- name: Restart ibs_exporter
  ansible.builtin.systemd:
    name: ibs_exporter
    state: restarted
    daemon_reload: true
  register: ibs_exporter_restart

- name: Reload ibs_exporter
  ansible.builtin.systemd:
    name: ibs_exporter
    state: reloaded
  when: ibs_exporter_restart is not defined
