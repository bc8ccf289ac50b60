"""How many games an experiment needs, and how long they will take."""
