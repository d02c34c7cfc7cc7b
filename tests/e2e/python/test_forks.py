"""Across a fork, an array from `griddle.empty` behaves as one from `numpy.empty`."""

import pytest
from daemons import python_environment

from python.test_processes import output_of

IN_A_CHILD = """
        def fork(work):
            '''Returns what lets the child do its work, and waits for its end.'''
            reading, writing = os.pipe()
            if (pid := os.fork()) == 0:
                os.read(reading, 1)
                try:
                    work()
                except BaseException:
                    sys.excepthook(*sys.exc_info())
                    os._exit(1)
                os._exit(0)

            def finish():
                os.write(writing, b"!")
                assert os.waitpid(pid, 0)[1] == 0

            return finish
"""


def test_each_worker_of_a_pool_has_its_own(daemon, tmp_path):
    script = """
        import multiprocessing

        def is_right(number):
            x[:] = number
            griddle.cumsum(x, out=x)
            return np.array_equal(x, number * np.arange(1, x.size + 1))

        x = griddle.empty(50_000, int)
        griddle.cumsum(x)
        with multiprocessing.get_context("fork").Pool(4) as pool:
            print(sum(pool.map(is_right, range(100), 1)), x.any())
    """
    assert output_of(script, tmp_path, python_environment(daemon)) == "100 False"


@pytest.mark.parametrize("threads", [0, 1], ids=["alone", "beside a thread"])
def test_neither_side_sees_the_others_writes_or_jobs(daemon, tmp_path, threads):
    script = f"""{IN_A_CHILD}
        import threading

        def change(depth):
            assert np.array_equal(x, model)
            for _ in range(4):
                finish = fork(lambda: change(depth - 1)) if depth else int
                for _ in range(3):
                    row[::700] += 1
                    model[1, ::700] += 1
                    griddle.cumsum(x, 0, out=x)
                    model.cumsum(0, out=model)
                    assert np.array_equal(griddle.sort(row), np.sort(model[1]))
                finish()
                assert np.array_equal(x, model)

        for _ in range({threads}):
            threading.Thread(target=threading.Event().wait, daemon=True).start()
        x, model = griddle.empty((3, 5000), int), np.zeros((3, 5000), int)
        row = x[1]
        change(2)
        print(x.any())
    """
    assert output_of(script, tmp_path, python_environment(daemon)) == "True"


def test_jobs_use_it_where_it_lies_again_after_a_fork(start_daemon, tmp_path):
    script = f"""{IN_A_CHILD}
        def requests():
            before = griddle.status()["jobs_done"]
            griddle.cumsum(x, out=x)
            return griddle.status()["jobs_done"] - before

        x = griddle.empty(3 << 20, "uint8")
        first = requests()
        fork(int)()
        print(first, [requests() for _ in range(3)][-1])
    """
    daemon = start_daemon(pinned_bytes="8M")
    assert output_of(script, tmp_path, python_environment(daemon)) == "1 1"


def test_a_buffer_that_a_fork_put_out_of_use_does_not_stay_pinned(start_daemon, tmp_path):
    script = f"""{IN_A_CHILD}
        x = griddle.empty(5 << 20, "uint8")
        x[:] = 1
        griddle.cumsum(x, out=x)
        fork(int)()
        print(griddle.cumsum(x[:3]))
        while griddle.status()["pinned_bytes"] >= x.nbytes:
            os.sched_yield()
    """
    assert output_of(script, tmp_path, python_environment(start_daemon())) == "[1 3 6]"


def test_sharing_can_be_asked_for(daemon, tmp_path):
    script = f"""{IN_A_CHILD}
        x = griddle.empty(3, int, shared=True)
        finish = fork(lambda: griddle.cumsum(x, out=x))
        x[:] = 1
        finish()
        print(x)
    """
    assert output_of(script, tmp_path, python_environment(daemon)) == "[1 2 3]"


def test_a_job_that_another_thread_began_before_the_fork_is_the_parents(start_daemon, tmp_path):
    daemon = start_daemon()
    script = f"""{IN_A_CHILD}
        import signal, time

        def check_untouched():
            assert not x[1:].any()

        x, ones = griddle.empty(5000, int), griddle.empty(4999, int)
        ones[:] = 1
        griddle.cumsum(ones, out=x[1:])
        x[:] = 0
        os.kill({daemon.process.pid}, signal.SIGSTOP)
        future = griddle.submit(griddle.cumsum, ones, out=x[1:])
        while not griddle.current_client()._session.connection._open:
            time.sleep(0.001)
        finish = fork(check_untouched)
        x[0] = 7
        os.kill({daemon.process.pid}, signal.SIGCONT)
        future.result()
        finish()
        print(x[0], np.array_equal(x[1:], np.arange(1, 5000)))
    """
    assert output_of(script, tmp_path, python_environment(daemon)) == "7 True"
