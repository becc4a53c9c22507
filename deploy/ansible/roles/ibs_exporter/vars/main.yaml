# What this host gets, after its overrides.
ibs_exporter_effective: "{{ ibs_exporter_check.stdout | default('', true) | from_yaml or ibs_exporter_config }}"
ibs_exporter_storage_path: "{{ ibs_exporter_effective.storage.path | default('', true) }}"
ibs_exporter_has_own_storage: "{{ ibs_exporter_storage_path is abs and ibs_exporter_storage_path != '/var/lib/ibs_exporter' }}"
