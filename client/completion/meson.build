# The shells' files find `complete` from their own place, so a tree can move.
datadir = get_option('datadir')
install_data('complete', install_dir: datadir / 'griddle', install_mode: 'rwxr-xr-x')
install_data('griddle.bash', rename: 'griddle',
             install_dir: datadir / 'bash-completion/completions')
install_data('griddle.zsh', rename: '_griddle', install_dir: datadir / 'zsh/site-functions')
