"""Commands: drivers, rules, the network and planner advice."""
