"""python -m modalink"""

from modalink.cli import main

raise SystemExit(main())
