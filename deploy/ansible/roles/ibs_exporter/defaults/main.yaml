# A .deb or an .rpm on the control node. Without one, the package comes from the host's repositories.
ibs_exporter_package_file: ""
# The agent's configuration, as data.
ibs_exporter_config: {}
# TLS and passwords, as data. Put the certificates that it names in place yourself.
ibs_exporter_web_config: {}
