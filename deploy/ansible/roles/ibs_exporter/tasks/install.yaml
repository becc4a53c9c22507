- name: Install from a file
  when: ibs_exporter_package_file | length > 0
  vars:
    ibs_exporter_copy: "/var/cache/{{ ibs_exporter_package_file | basename }}"
  block:
    - name: Copy the package
      ansible.builtin.copy:
        src: "{{ ibs_exporter_package_file }}"
        dest: "{{ ibs_exporter_copy }}"
        mode: "0644"

    - name: Install the .deb
      ansible.builtin.apt:
        deb: "{{ ibs_exporter_copy }}"
        dpkg_options: force-confold
      when: ibs_exporter_copy.endswith(".deb")

    - name: Install the .rpm
      ansible.builtin.dnf:
        name: "{{ ibs_exporter_copy }}"
        disable_gpg_check: true
      when: ibs_exporter_copy.endswith(".rpm")

- name: Install from a repository
  ansible.builtin.package:
    name: ibs-exporter
  when: ibs_exporter_package_file | length == 0
