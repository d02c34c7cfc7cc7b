fftw = [dependency('fftw3', required: get_option('cpu')),
        dependency('fftw3f', required: get_option('cpu'))]
if fftw[0].found() and fftw[1].found()
  shared_module('cpu', 'backend.c', 'fft.c', 'gather.c', 'heap.c', 'items.c', 'overlaps.c',
                'arithmetic.c', 'evaluator.c', 'map.c', 'select.c', 'scan.c', 'sort.c', 'top.c',
                'deposit.c', 'keys.c', 'reduce.c',
                name_prefix: '',
                dependencies: [proto_dep, threads, fftw, libm],
                c_args: ['-ffp-contract=off', '-ftree-vectorize'],
                gnu_symbol_visibility: 'hidden',
                install: true,
                install_dir: backend_dir)
endif
