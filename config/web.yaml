# For --web.config.file, in the format of Prometheus's exporter-toolkit. It covers HTTP and gRPC.
# Relative paths start at this file's folder. Changes apply within a second, with no restart.

tls_server_config:
  cert_file: server.pem
  key_file: server.key
  # Admit only clients whose certificate this CA has signed.
  client_auth_type: RequireAndVerifyClientCert
  client_ca_file: ca.pem
  min_version: TLS12

http_server_config:
  headers:
    Strict-Transport-Security: max-age=31536000

# Make a hash with `htpasswd -nBC 10 ""`. This one is of a random password that was not kept.
basic_auth_users:
  prometheus: $2b$10$bT8YekH5EBcQfZBY7vHw0OfR4499kQ0gPjwTQ445zWZ.K.galcPX6
