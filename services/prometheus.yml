# Relative paths start at this file's folder. See docs/monitoring.md.
global:
  scrape_interval: 30s
  scrape_timeout: 25s # time for tagrec to give up on a silent log and store, and say so
  evaluation_interval: 30s

rule_files: [prometheus-alerts.yml]

scrape_configs:
  - job_name: tagrec # one job for each deployment
    authorization: # leave this out if there is no key
      credentials_file: /run/secrets/tagrec_api_key
    static_configs:
      - targets: ["127.0.0.1:8700"] # every API process, not their load balancer
