from natstats.cli import main

raise SystemExit(main())
