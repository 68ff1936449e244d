name: warehouse
profile: warehouse

vars:
  statuses: [placed, shipped, returned]
