"""CPU time for each second of input, ours beside the peers', each on one thread.

pip install ai-edge-litert pyopen-wakeword
python -m benchmarks.speed DATA

Ours is the code that `multisec scan` runs. The peers' networks have untrained weights, and get the cheapest whole
frame, 640 x 384, with no time counted for their boxes.
"""

import sys
import time
from collections.abc import Callable
from pathlib import Path

import av
import cv2
import numpy as np
import onnxruntime
import torch
from ai_edge_litert.interpreter import Interpreter
from ultralytics import YOLO

from benchmarks import footage
from benchmarks.alexa import Theirs
from multisec.config import Config
from multisec.detectors.sounds import windows_of
from multisec.scanning import scan_file
from multisec.sources.files import FileSource, read_sound
from multisec.training.sounds.model import WINDOW
from multisec.training.sounds.start import YAMNET

Work = Callable[[Path], object]
NANO = "yolov5n", "yolov8n", "yolo11n", "yolo26n"
ROUNDS = 2  # the best counts


def decoding(path: Path) -> None:
    with av.open(path) as video:
        video.streams.video[0].cctx.thread_count = 1
        for _ in video.decode(video=0):
            pass


def on_whole_frames(net: Callable[[np.ndarray], object]) -> Work:
    def work(path: Path) -> None:
        for frame in FileSource("", path, 3).read():
            net(cv2.dnn.blobFromImage(frame.image, 1 / 255, (640, 384), swapRB=True))

    return work


def in_torch(name: str) -> torch.nn.Module:
    return YOLO(f"{name}.yaml").model.fuse(verbose=False).eval().requires_grad_(False)


def in_onnx(name: str) -> Work:
    if not (file := footage.WORK / f"{name}.onnx").exists():
        Path(YOLO(f"{name}.yaml").export(format="onnx", imgsz=(384, 640), simplify=False)).replace(file)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(file, options, providers=["CPUExecutionProvider"])
    return on_whole_frames(lambda image: session.run(None, {"images": image}))


def wake_word_and_yamnet(data: Path) -> Work:
    wake_word, yamnet = Theirs(), Interpreter(str(data / YAMNET), num_threads=1)
    yamnet.allocate_tensors()

    def work(path: Path) -> None:
        wake_word(samples := read_sound(path))
        for window in windows_of(samples, WINDOW)[::2]:  # once a second, as Frigate runs it
            yamnet.set_tensor(yamnet.get_input_details()[0]["index"], window)
            yamnet.invoke()

    return work


def cpu_ms(work: Work, paths: list[Path], rounds: int = ROUNDS) -> float:
    def once(path: Path) -> float:
        began = time.process_time()
        work(path)
        with av.open(path) as media:
            return 1e9 * (time.process_time() - began) / media.duration

    return float(np.mean([min(once(path) for _ in range(rounds)) for path in paths]))


def compare(title: str, paths: list[Path], peers: dict[str, tuple[Work, list[Path]]]) -> None:
    ours = cpu_ms(lambda path: list(scan_file(path, Config(), armed=False)), paths)
    print(f"{title}: multisec {ours:.1f} ms")
    for name, (work, own_paths) in peers.items():
        theirs = cpu_ms(work, own_paths, ROUNDS if work is decoding else 1)
        print(f"  {name}: {theirs:.1f} ms; multisec takes {ours / theirs:.3f} of that", flush=True)


if __name__ == "__main__":
    data = Path(sys.argv[1])
    torch.set_num_threads(1)
    cv2.setNumThreads(1)
    busy, idle = footage.busy(data), [footage.idle(data)]
    talk, published = [footage.as_wav("talk.wav", footage.talk(data, 180))], in_torch("yolov5m")
    # A network on whole frames costs the same whatever they show, so one file serves to time it.
    peers = {f"{name} in ONNX": (in_onnx(name), busy[:1]) for name in NANO}
    peers["YOLOv5m in PyTorch"] = on_whole_frames(lambda image: published(torch.from_numpy(image))), busy[:1]
    compare("Busy camera", busy, {"decoding alone": (decoding, busy), **peers})
    compare("Idle camera", idle, {"decoding alone": (decoding, idle)})
    compare("Microphone, with talk", talk, {"openWakeWord and YAMNet": (wake_word_and_yamnet(data), talk)})
