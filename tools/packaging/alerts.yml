# Alerting rules for Prometheus, on the metrics in each mount's .quorumfs/metrics.
groups:
  - name: quorumfs
    rules:
      - alert: QuorumfsStopped
        expr: last_over_time(quorumfs_nodes[6h]) unless quorumfs_nodes
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "quorumfs on {{ $labels.instance }} has stopped reporting."

      - alert: QuorumfsNoQuorum
        expr: quorumfs_quorum == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} has no quorum, and refuses changes."

      - alert: QuorumfsDiskFull
        expr: quorumfs_disk_full == 1
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "The disk of {{ $labels.instance }} is short of room."

      - alert: QuorumfsMemoryFull
        expr: quorumfs_memory_full == 1
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} refuses writes for lack of memory."

      - alert: QuorumfsMemoryNearlyFull
        expr: quorumfs_memory_bytes > 0.8 * quorumfs_memory_limit_bytes
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "The tree on {{ $labels.instance }} has over 80% of the memory that it may take."

      - alert: QuorumfsSoftQuotaExceeded
        expr: increase(quorumfs_soft_quota_excesses_total[15m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "A subtree is growing past its soft quota; see the log of {{ $labels.instance }}."

      # One or two members never survive a failure, so this is for three or more.
      - alert: QuorumfsNoFailureSurvivable
        expr: >
          quorumfs_failures_survivable == 0 and quorumfs_quorum == 1
          and count without (member) (quorumfs_member_up) >= 3
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "One more failure stops the cluster of {{ $labels.instance }}."

      # Every member reports on the others. These two take the leader's word, so as to fire once.
      - alert: QuorumfsMemberDown
        expr: quorumfs_member_up == 0 and ignoring (member) quorumfs_leader == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Member {{ $labels.member }} is out of touch with its leader."

      - alert: QuorumfsMemberLagging
        expr: >
          quorumfs_member_lag_records > 1000 and deriv(quorumfs_member_lag_records[5m]) > 0
          and ignoring (member) quorumfs_leader == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Member {{ $labels.member }} is falling behind its leader."

      # A rolling restart of five members can cause five elections.
      - alert: QuorumfsFrequentElections
        expr: changes(quorumfs_epoch[1h]) > 5
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} keeps changing leaders. Is --session-timeout too low?"

      - alert: QuorumfsSessionExpired
        expr: increase(quorumfs_sessions_expired_total[15m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} ended a silent session, with its locks and ephemerals."

      - alert: QuorumfsSlowChanges
        expr: histogram_quantile(0.99, rate(quorumfs_request_seconds_bucket[5m])) > 0.25
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "One change in a hundred takes over 250 ms on {{ $labels.instance }}."

      - alert: QuorumfsSlowDisk
        expr: histogram_quantile(0.99, rate(quorumfs_sync_seconds_bucket[5m])) > 0.1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "One sync in a hundred takes over 100 ms on {{ $labels.instance }}."

      - alert: QuorumfsSlowElections
        expr: rate(quorumfs_election_seconds_sum[1h]) / rate(quorumfs_election_seconds_count[1h]) > 2
        labels: {severity: warning}
        annotations:
          summary: "Elections pause {{ $labels.instance }} for over 2 s, so changes fail."

      - alert: QuorumfsReadsFailing
        expr: increase(quorumfs_reads_failed_total[5m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "Reads on {{ $labels.instance }} found no quorum, or a stalled disk."

      - alert: QuorumfsReaderStallsWriters
        expr: increase(quorumfs_read_leases_outwaited_total[5m]) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Writers keep waiting for a member that stalls while it is being read."

      - alert: QuorumfsSlowReads
        expr: histogram_quantile(0.5, rate(quorumfs_barrier_seconds_bucket[5m])) > 0.09
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} is too far from its leader to get read leases."

      - alert: QuorumfsRefusing
        expr: increase(quorumfs_refusals_total[5m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "Someone is at a limit on {{ $labels.instance }}."
          description: "Its log and its refusals by cause say who, and which limit."

      - alert: QuorumfsLongTurns
        expr: quorumfs_longest_turn_seconds > 0.15
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} keeps stalling for half an election timeout."
          description: "If quorumfs_longest_turn_cpu_seconds is low, the host is overloaded."

      - alert: QuorumfsProcessFenced
        expr: quorumfs_fenced_processes > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "A process on {{ $labels.instance }} lost a lock, and may change nothing."
