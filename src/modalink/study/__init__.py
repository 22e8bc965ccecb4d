"""The study file, its subjects, and the designs that its tests ask for."""
