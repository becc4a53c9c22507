- name: Run ibs_exporter
  hosts: all
  become: true
  # A mistake stops at the first host.
  serial: [1, 10%, 100%]
  force_handlers: true
  roles: [ibs_exporter]
