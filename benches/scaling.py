"""The reports on growth and on memory."""

from catalog import Case, work_growth
from servers import Library, Measurement, Server
from tables import duration, growth, header, mebibytes, row, verdict

ATTENTION_LENGTHS = (512, 1024, 2048, 4096)
DECODE_CONTEXTS = (128, 512, 2048)
# A tiny training step starts a library's threads and loads its lazy modules, which belong to its start-up size.
START_UP_JOB = "mlp_step 2 2 2"


def measure_alone(server: Server, job: str, budget: float) -> Measurement:
    """No other job's operands are alive, so the pool's peak is this job's own."""
    measurement = server.measure(job, budget)
    server.ask("forget")
    return measurement


def resident_sizes(library: Library, job: str) -> tuple[Measurement, int, int]:
    """Runs a job in a fresh process, and also gives the start-up size and the peak beyond it."""
    with Server(library) as server:
        measure_alone(server, START_UP_JOB, 0)
        start_up = server.resident_bytes("VmRSS")
        return server.measure(job, 0), start_up, server.resident_bytes("VmHWM") - start_up


def larger_jobs(ours: Server, torch: Server, cases: list[Case], budget: float) -> None:
    """PyTorch's growth shows how much of dimwise's is due to the machine's caches."""
    columns = ["case", "larger job", "time", "peak pool", "work grows", "time grows", "pool grows"]
    header("About ten times the work", *columns, "PyTorch's time grows", "ratio of times")
    for case in filter(lambda case: case.larger_job, cases):
        jobs = (case.job, case.larger_job)
        small, large = (measure_alone(ours, job, budget) for job in jobs)
        peer_small, peer_large = (measure_alone(torch, job, budget).seconds for job in jobs)
        torch.settle()
        factors = (growth(1, work_growth(case)), *map(growth, small, large), growth(peer_small, peer_large))
        sizes = (duration(large.seconds), mebibytes(large.peak_pool_bytes))
        row(case.name, case.larger_job, *sizes, *factors, f"{large.seconds / peer_large:.2f}")


def decoding(ours: Server, budget: float) -> None:
    header("A decoded token against the context", "context", "time", "context grows", "time grows")
    times: list[float] = []
    for context in DECODE_CONTEXTS:
        times.append(measure_alone(ours, f"decode {context}", budget).seconds)
        row(context, duration(times[-1]), growth(DECODE_CONTEXTS[0], context), growth(times[0], times[-1]))


def attention(ours: Library) -> None:
    """Resident memory is shown too, because a kernel's scratch space is not in the pool."""
    columns = ["length", "time", "peak pool", "peak resident", "length grows", "pool grows", "resident grows"]
    header("Attention's memory against the length, forward and backward", *columns)
    peaks: list[tuple[int, int]] = []
    for length in ATTENTION_LENGTHS:
        (seconds, pool), _, resident = resident_sizes(ours, f"attention_backward 1 8 {length} 64")
        peaks.append((pool, resident))
        factors = (growth(ATTENTION_LENGTHS[0], length), *map(growth, peaks[0], peaks[-1]))
        row(length, duration(seconds), mebibytes(pool), mebibytes(resident), *factors)


def memory(ours: Library, torch: Library, cases: list[Case]) -> None:
    columns = ["case", "PyTorch's start-up", "dimwise's start-up", "PyTorch", "dimwise", "ratio", "no more"]
    header("Peak resident memory, less the start-up size", *columns)
    for case in cases:
        _, peer_start_up, peer = resident_sizes(torch, case.peer_job)
        _, own_start_up, own = resident_sizes(ours, case.job)
        sizes = map(mebibytes, (peer_start_up, own_start_up, peer, own))
        row(case.name, *sizes, f"{own / peer:.2f}" if peer > 0 else "", verdict(own <= peer))
