from fleetgen.cli.main import main

main(prog_name="fleetgen")
