# For `promtool test rules`. Host "well" must raise nothing, and each other host one alert.
rule_files: [../../tools/packaging/alerts.yml]
tests:
  - interval: 1m
    input_series:
      - {series: 'quorumfs_nodes{instance="well"}', values: 5x20}
      - {series: 'quorumfs_quorum{instance="well"}', values: 1x18 0 1}
      - {series: 'quorumfs_leader{instance="well"}', values: 1x20}
      - {series: 'quorumfs_disk_full{instance="well"}', values: 0x20}
      - {series: 'quorumfs_memory_full{instance="well"}', values: 0x20}
      - {series: 'quorumfs_memory_bytes{instance="well"}', values: 70x20}
      - {series: 'quorumfs_memory_limit_bytes{instance="well"}', values: 100x20}
      - {series: 'quorumfs_soft_quota_excesses_total{instance="well"}', values: 3x20}
      - {series: 'quorumfs_failures_survivable{instance="well"}', values: 0x20}
      - {series: 'quorumfs_member_up{instance="well",member="1"}', values: 1x20}
      - {series: 'quorumfs_member_lag_records{instance="well",member="1"}', values: 9000-100x20}
      - {series: 'quorumfs_epoch{instance="well"}', values: 1x10 2 3 4x7}
      - {series: 'quorumfs_sessions_expired_total{instance="well"}', values: 3x20}
      - {series: 'quorumfs_read_leases_outwaited_total{instance="well"}', values: 0x17 1x2}
      - {series: 'quorumfs_request_seconds_bucket{instance="well",le="0.004"}', values: 0+9x20}
      - {series: 'quorumfs_request_seconds_bucket{instance="well",le="+Inf"}', values: 0+9x20}
      - {series: 'quorumfs_election_seconds_sum{instance="well"}', values: 0x10 0.3x9}
      - {series: 'quorumfs_election_seconds_count{instance="well"}', values: 0x10 1x9}

      - {series: 'quorumfs_nodes{instance="stopped"}', values: 5x10 stale}
      - {series: 'quorumfs_quorum{instance="cut-off"}', values: 0x20}
      - {series: 'quorumfs_disk_full{instance="full"}', values: 1x20}
      - {series: 'quorumfs_memory_full{instance="stuffed"}', values: 1x20}
      - {series: 'quorumfs_memory_bytes{instance="filling"}', values: 90x20}
      - {series: 'quorumfs_memory_limit_bytes{instance="filling"}', values: 100x20}
      - {series: 'quorumfs_soft_quota_excesses_total{instance="greedy"}', values: 0+1x20}
      - {series: 'quorumfs_quorum{instance="follower"}', values: 1x20}
      - {series: 'quorumfs_leader{instance="follower"}', values: 0x20}
      - {series: 'quorumfs_failures_survivable{instance="follower"}', values: 0x20}
      - {series: 'quorumfs_member_up{instance="follower",member="1"}', values: 1x20}
      - {series: 'quorumfs_member_up{instance="follower",member="2"}', values: 1x20}
      - {series: 'quorumfs_member_up{instance="follower",member="3"}', values: 0x20}
      - {series: 'quorumfs_leader{instance="leader"}', values: 1x20}
      - {series: 'quorumfs_member_up{instance="leader",member="3"}', values: 0x20}
      - {series: 'quorumfs_leader{instance="ahead"}', values: 1x20}
      - {series: 'quorumfs_member_lag_records{instance="ahead",member="2"}', values: 0+500x20}
      - {series: 'quorumfs_epoch{instance="restless"}', values: 1+1x20}
      - {series: 'quorumfs_sessions_expired_total{instance="expiring"}', values: 0x15 1x4}
      - {series: 'quorumfs_request_seconds_bucket{instance="slow",le="0.5"}', values: 0x20}
      - {series: 'quorumfs_request_seconds_bucket{instance="slow",le="+Inf"}', values: 0+9x20}
      - {series: 'quorumfs_sync_seconds_bucket{instance="slow-disk",le="0.5"}', values: 0x20}
      - {series: 'quorumfs_sync_seconds_bucket{instance="slow-disk",le="+Inf"}', values: 0+9x20}
      - {series: 'quorumfs_election_seconds_sum{instance="paused"}', values: 0x10 5x9}
      - {series: 'quorumfs_election_seconds_count{instance="paused"}', values: 0x10 1x9}
      - {series: 'quorumfs_reads_failed_total{instance="unreadable"}', values: 0x17 1x2}
      - {series: 'quorumfs_read_leases_outwaited_total{instance="stalled"}', values: 0+1x20}
      - {series: 'quorumfs_barrier_seconds_bucket{instance="far",le="0.13"}', values: 0x20}
      - {series: 'quorumfs_barrier_seconds_bucket{instance="far",le="+Inf"}', values: 0+9x20}
      - {series: 'quorumfs_fenced_processes{instance="fenced"}', values: 1x20}
    promql_expr_test:
      - expr: count by (alertname, instance) (ALERTS{alertstate="firing"})
        eval_time: 20m
        exp_samples:
          - {labels: '{alertname="QuorumfsStopped",instance="stopped"}', value: 1}
          - {labels: '{alertname="QuorumfsNoQuorum",instance="cut-off"}', value: 1}
          - {labels: '{alertname="QuorumfsDiskFull",instance="full"}', value: 1}
          - {labels: '{alertname="QuorumfsNoFailureSurvivable",instance="follower"}', value: 1}
          - {labels: '{alertname="QuorumfsMemoryFull",instance="stuffed"}', value: 1}
          - {labels: '{alertname="QuorumfsMemoryNearlyFull",instance="filling"}', value: 1}
          - {labels: '{alertname="QuorumfsSoftQuotaExceeded",instance="greedy"}', value: 1}
          - {labels: '{alertname="QuorumfsMemberDown",instance="leader"}', value: 1}
          - {labels: '{alertname="QuorumfsMemberLagging",instance="ahead"}', value: 1}
          - {labels: '{alertname="QuorumfsFrequentElections",instance="restless"}', value: 1}
          - {labels: '{alertname="QuorumfsSessionExpired",instance="expiring"}', value: 1}
          - {labels: '{alertname="QuorumfsSlowChanges",instance="slow"}', value: 1}
          - {labels: '{alertname="QuorumfsSlowDisk",instance="slow-disk"}', value: 1}
          - {labels: '{alertname="QuorumfsSlowElections",instance="paused"}', value: 1}
          - {labels: '{alertname="QuorumfsReadsFailing",instance="unreadable"}', value: 1}
          - {labels: '{alertname="QuorumfsReaderStallsWriters",instance="stalled"}', value: 1}
          - {labels: '{alertname="QuorumfsProcessFenced",instance="fenced"}', value: 1}
          - {labels: '{alertname="QuorumfsSlowReads",instance="far"}', value: 1}
