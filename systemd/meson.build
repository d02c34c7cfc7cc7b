# The system service. systemd looks in lib/ under /usr and /usr/local, whatever libdir is.
system_unit_dir = 'lib/systemd/system'

configure_file(input: 'griddled.service.in', output: 'griddled.service',
               configuration: {'bindir': get_option('prefix') / get_option('bindir')},
               install_dir: system_unit_dir)
install_data('griddled.socket', install_dir: system_unit_dir)
install_data('griddle.sysusers', rename: 'griddle.conf', install_dir: 'lib/sysusers.d')
