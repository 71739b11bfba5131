# Written by scripts/write_compose.py. docs/containers.md explains it.
services:
  init:
    build: &id001 {context: ./., dockerfile: server/Dockerfile}
    command: [sh, -c, 'test -e /state/server.json || (echo ''classes = ["healthy", "inner_race", "outer_race"]'' > /tmp/federation.toml
        && fedfault server init /tmp/federation.toml --state /state --host server --port 7443)']
    volumes: ['state:/state']
    network_mode: none
    healthcheck: {disable: true}
    read_only: true
    tmpfs: &id002 [/tmp]
    cap_drop: &id003 [ALL]
    security_opt: &id004 ['no-new-privileges:true']
  invite-north-mill:
    build: *id001
    command: [sh, -c, test -e /invite/plant.invite || fedfault server invite 'north-mill' --state /state --out /invite/plant.invite]
    volumes: ['state:/state', 'invite-north-mill:/invite']
    depends_on:
      init: {condition: service_completed_successfully}
    network_mode: none
    healthcheck: {disable: true}
    read_only: true
    tmpfs: *id002
    cap_drop: *id003
    security_opt: *id004
  write-north-mill:
    build: &id005 {context: ./., dockerfile: client/Dockerfile}
    command: [sh, -c, fedfault demo --write /tmp/demo && cp -r /tmp/demo/north-mill/* /plant]
    volumes: ['recordings-north-mill:/plant']
    network_mode: none
    healthcheck: {disable: true}
    read_only: true
    tmpfs: *id002
    cap_drop: *id003
    security_opt: *id004
  plant-north-mill:
    build: *id005
    command: [fedfault, client, /plant, --invite, /invite/plant.invite, --out, /out, --wait, '600']
    volumes: ['recordings-north-mill:/plant:ro', 'invite-north-mill:/invite:ro', 'model-north-mill:/out']
    depends_on:
      invite-north-mill: {condition: service_completed_successfully}
      write-north-mill: {condition: service_completed_successfully}
    read_only: true
    tmpfs: *id002
    cap_drop: *id003
    security_opt: *id004
  invite-river-pumps:
    build: *id001
    command: [sh, -c, test -e /invite/plant.invite || fedfault server invite 'river-pumps' --state /state --out /invite/plant.invite]
    volumes: ['state:/state', 'invite-river-pumps:/invite']
    depends_on:
      init: {condition: service_completed_successfully}
    network_mode: none
    healthcheck: {disable: true}
    read_only: true
    tmpfs: *id002
    cap_drop: *id003
    security_opt: *id004
  write-river-pumps:
    build: *id005
    command: [sh, -c, fedfault demo --write /tmp/demo && cp -r /tmp/demo/river-pumps/* /plant]
    volumes: ['recordings-river-pumps:/plant']
    network_mode: none
    healthcheck: {disable: true}
    read_only: true
    tmpfs: *id002
    cap_drop: *id003
    security_opt: *id004
  plant-river-pumps:
    build: *id005
    command: [fedfault, client, /plant, --invite, /invite/plant.invite, --out, /out, --wait, '600']
    volumes: ['recordings-river-pumps:/plant:ro', 'invite-river-pumps:/invite:ro', 'model-river-pumps:/out']
    depends_on:
      invite-river-pumps: {condition: service_completed_successfully}
      write-river-pumps: {condition: service_completed_successfully}
    read_only: true
    tmpfs: *id002
    cap_drop: *id003
    security_opt: *id004
  invite-quarry:
    build: *id001
    command: [sh, -c, test -e /invite/plant.invite || fedfault server invite 'quarry' --state /state --out /invite/plant.invite]
    volumes: ['state:/state', 'invite-quarry:/invite']
    depends_on:
      init: {condition: service_completed_successfully}
    network_mode: none
    healthcheck: {disable: true}
    read_only: true
    tmpfs: *id002
    cap_drop: *id003
    security_opt: *id004
  write-quarry:
    build: *id005
    command: [sh, -c, fedfault demo --write /tmp/demo && cp -r /tmp/demo/quarry/* /plant]
    volumes: ['recordings-quarry:/plant']
    network_mode: none
    healthcheck: {disable: true}
    read_only: true
    tmpfs: *id002
    cap_drop: *id003
    security_opt: *id004
  plant-quarry:
    build: *id005
    command: [fedfault, client, /plant, --invite, /invite/plant.invite, --out, /out, --wait, '600']
    volumes: ['recordings-quarry:/plant:ro', 'invite-quarry:/invite:ro', 'model-quarry:/out']
    depends_on:
      invite-quarry: {condition: service_completed_successfully}
      write-quarry: {condition: service_completed_successfully}
    read_only: true
    tmpfs: *id002
    cap_drop: *id003
    security_opt: *id004
  server:
    build: *id001
    command: [fedfault, server, run, --state, /state, --again]
    volumes: ['state:/state']
    depends_on:
      invite-north-mill: {condition: service_completed_successfully}
      invite-river-pumps: {condition: service_completed_successfully}
      invite-quarry: {condition: service_completed_successfully}
    read_only: true
    tmpfs: *id002
    cap_drop: *id003
    security_opt: *id004
  diagnose:
    build: *id005
    command: [sh, -c, fedfault diagnose /out/model.safetensors /plant]
    volumes: ['recordings-quarry:/plant:ro', 'model-quarry:/out']
    depends_on:
      plant-quarry: {condition: service_completed_successfully}
    network_mode: none
    healthcheck: {disable: true}
    read_only: true
    tmpfs: *id002
    cap_drop: *id003
    security_opt: *id004
volumes:
  invite-north-mill: {}
  invite-quarry: {}
  invite-river-pumps: {}
  model-north-mill: {}
  model-quarry: {}
  model-river-pumps: {}
  recordings-north-mill: {}
  recordings-quarry: {}
  recordings-river-pumps: {}
  state: {}
networks:
  default: {internal: true}
