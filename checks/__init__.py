"""Run NUTS, compare it with a claimed posterior and give the verdict. No topic is known here."""
