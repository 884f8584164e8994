"""The baseline: the same daemon, with workers that call faster-whisper's plain transcribe()."""

import math

from clinicline.daemon.call import driver, session
from clinicline.daemon.speech import asr_pool
from clinicline.tools.cli import main

if __name__ == "__main__":
    asr_pool.ASR_WORKER = "clinicline.tools.bench.plain_worker"
    # It is slow enough to trip the guard, which would send its calls to the desk.
    driver.UNHEARD_S = math.inf
    session.LAST_WORDS_S = math.inf
    main()
