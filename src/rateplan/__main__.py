from rateplan.cli import main

main()
