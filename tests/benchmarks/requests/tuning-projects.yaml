# Model-written requests, used while tuning the built-in model.
tools:
- name: list_tasks
  description: List tasks, optionally filtered by project, assignee or state.
  examples: [What's on my plate?, Show blocked tasks in Atlas]
  effect: read
  parameters:
    type: object
    properties:
      project: {type: string, description: Project name.}
      assignee: {type: string, description: A person's first name.}
      state:
        type: string
        description: The state.
        enum: [todo, in_progress, blocked, done]
    required: []
- name: get_task
  description: Show one task with its comments.
  examples: [Open task 12]
  effect: read
  parameters:
    type: object
    properties:
      task_id: {type: integer, description: The task's number.}
    required: [task_id]
- name: time_report
  description: Hours logged on a project.
  examples: [How many hours went into Atlas?]
  effect: read
  parameters:
    type: object
    properties:
      project: {type: string, description: Project name.}
    required: [project]
- name: create_task
  description: Create a task.
  examples: [Add a task to update the logo]
  effect: write
  parameters:
    type: object
    properties:
      title: {type: string, description: A short title.}
      due: {type: string, description: Due date., format: date}
      priority:
        type: string
        description: Priority.
        enum: [low, medium, high]
        default: medium
    required: [title]
- name: move_task
  description: Change the state of a task.
  examples: [Mark task 3 as done]
  effect: write
  parameters:
    type: object
    properties:
      task_id: {type: integer, description: The task's number.}
      state:
        type: string
        description: The new state.
        enum: [todo, in_progress, blocked, done]
    required: [task_id, state]
- name: log_time
  description: Record hours worked on a task.
  examples: [Log 2 hours on task 9]
  effect: write
  parameters:
    type: object
    properties:
      task_id: {type: integer, description: The task's number.}
      hours: {type: number, description: Hours worked.}
    required: [task_id, hours]
- name: invite_member
  description: Email an invitation to join the workspace.
  examples: [Invite al@example.com]
  effect: irreversible
  parameters:
    type: object
    properties:
      email: {type: string, description: Their email address.}
      role:
        type: string
        description: Their role.
        enum: [viewer, editor, admin]
        default: viewer
    required: [email]
requests:
- say: What is Mei working on?
  expect:
  - tool: list_tasks
    arguments: {assignee: Mei}
- say: List everything that's in progress in the Phoenix project
  expect:
  - tool: list_tasks
    arguments: {project: Phoenix, state: in_progress}
- say: show all tasks
  expect:
  - tool: list_tasks
    arguments: {}
- say: "What's the story with #482?"
  expect:
  - tool: get_task
    arguments: {task_id: 482}
- say: How much time have we spent on Website Redesign so far?
  expect:
  - tool: time_report
    arguments: {project: Website Redesign}
- say: Create a high priority task called Fix login bug, due 2027-02-15
  expect:
  - tool: create_task
    arguments: {title: Fix login bug, priority: high, due: '2027-02-15'}
- say: 'New task: order more coffee'
  expect:
  - tool: create_task
    arguments: {title: order more coffee}
- say: Can you make a task for me?
  expect: []
- say: I've finished task 77
  expect:
  - tool: move_task
    arguments: {task_id: 77, state: done}
- say: Tasks 5 and 6 are blocked
  expect:
  - tool: move_task
    arguments: {task_id: 5, state: blocked}
  - tool: move_task
    arguments: {task_id: 6, state: blocked}
- say: I put 1.5 hours into 230 today
  expect:
  - tool: log_time
    arguments: {task_id: 230, hours: 1.5}
- say: Log some time on task 14
  expect: []
- say: Add nina.k@studio.example to the team as an editor
  expect:
  - tool: invite_member
    arguments: {email: nina.k@studio.example, role: editor}
- say: lol ok
  expect: []
- say: Turn up the heating
  expect: []
