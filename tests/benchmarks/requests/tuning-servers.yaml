# Model-written requests, used while tuning the built-in model.
tools:
- name: service_status
  description: Health, version and uptime of a service.
  examples: [Is billing-api up?]
  effect: read
  parameters:
    type: object
    properties:
      service: {type: string, description: "The service's name, such as billing-api."}
      environment:
        type: string
        description: The environment.
        enum: [staging, production]
        default: production
    required: [service]
- name: tail_logs
  description: The latest log lines of a service.
  examples: [Show logs for mailer]
  effect: read
  parameters:
    type: object
    properties:
      service: {type: string, description: "The service's name, such as billing-api."}
      lines: {type: integer, description: How many lines., default: 50}
      level:
        type: string
        description: The lowest level to show.
        enum: [debug, info, warning, error]
    required: [service]
- name: list_incidents
  description: Incidents that are open now.
  examples: [Any outages?]
  effect: read
  parameters:
    type: object
    properties:
      include_resolved: {type: boolean, description: Also list resolved incidents., default: false}
    required: []
- name: who_is_on_call
  description: Who carries the pager for a team.
  examples: [Who's on call for platform?]
  effect: read
  parameters:
    type: object
    properties:
      team: {type: string, description: The team's name.}
    required: [team]
- name: restart_service
  description: Restart every instance of a service.
  examples: [Restart mailer in staging]
  effect: write
  parameters:
    type: object
    properties:
      service: {type: string, description: "The service's name, such as billing-api."}
      environment:
        type: string
        description: The environment.
        enum: [staging, production]
    required: [service, environment]
- name: scale_service
  description: Change how many instances of a service run.
  examples: [Scale mailer to 3]
  effect: write
  parameters:
    type: object
    properties:
      service: {type: string, description: "The service's name, such as billing-api."}
      replicas: {type: integer, description: The number of instances.}
    required: [service, replicas]
- name: deploy_version
  description: Release a version of a service.
  examples: [Deploy billing-api v1.0.0 to staging]
  effect: irreversible
  parameters:
    type: object
    properties:
      service: {type: string, description: "The service's name, such as billing-api."}
      version: {type: string, description: The version., pattern: ^v\d+\.\d+\.\d+$}
      environment:
        type: string
        description: The environment.
        enum: [staging, production]
    required: [service, version, environment]
requests:
- say: How is auth-gateway doing?
  expect:
  - tool: service_status
    arguments: {service: auth-gateway}
- say: which version of checkout is running on staging?
  expect:
  - tool: service_status
    arguments: {service: checkout, environment: staging}
- say: Give me the last 200 lines from search-indexer
  expect:
  - tool: tail_logs
    arguments: {service: search-indexer, lines: 200}
- say: errors in the payments logs please
  expect:
  - tool: tail_logs
    arguments: {service: payments, level: error}
- say: Let me see some logs
  expect: []
- say: Is anything on fire right now?
  expect:
  - tool: list_incidents
    arguments: {}
- say: List incidents, including the resolved ones
  expect:
  - tool: list_incidents
    arguments: {include_resolved: true}
- say: Who should I page in the database team?
  expect:
  - tool: who_is_on_call
    arguments: {team: database}
- say: Bounce image-resizer in prod
  expect:
  - tool: restart_service
    arguments: {service: image-resizer, environment: production}
- say: Restart the scheduler
  expect: []
- say: We need 12 instances of web-frontend
  expect:
  - tool: scale_service
    arguments: {service: web-frontend, replicas: 12}
- say: Ship v2.14.1 of orders to production
  expect:
  - tool: deploy_version
    arguments: {service: orders, version: v2.14.1, environment: production}
- say: Nice work, see you tomorrow
  expect: []
- say: What sort of things are you able to do?
  expect: []
