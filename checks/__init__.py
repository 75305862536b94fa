"""Run NUTS, compare it with a claimed posterior and give the verdict. Nothing here knows a topic."""
