- name: Run ibs_exporter
  hosts: all
  become: true
  roles: [ibs_exporter]
