"""The study file, the files that it names, and the stages that jobs run on them."""
