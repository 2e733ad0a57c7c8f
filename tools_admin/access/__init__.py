"""Who may call which tool and under which rules, and the changes to users, groups and grants."""
