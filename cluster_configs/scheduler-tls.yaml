# A scheduler that is already running, and admits only holders of a certificate.
kind: scheduler
address: tls://scheduler.example.org:8786
tls: # PEM files; relative paths start from this file's folder
  ca_file: certs/ca.pem
  cert: certs/client.pem
  key: certs/client.key
