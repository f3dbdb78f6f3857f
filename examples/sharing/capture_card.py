"""A simulated capture and playout card, whose frames the GPU inverts on their way through.

The card is a thread that knows nothing of CUDA. Like real hardware it sees only its buffers and four counters.
"""

import mmap
import threading
import time

import numpy as np

import crossframe

HEIGHT, WIDTH, STRIDE = 270, 470, 1920  # the card pads its lines of 1880 bytes
FRAMES, SLOTS, BANDS = 24, 3, 3
CAPTURED, UPLOADED, DOWNLOADED, PLAYED = range(4)


def card_buffer():
    return np.ndarray((HEIGHT, WIDTH, 4), np.uint8, mmap.mmap(-1, HEIGHT * STRIDE), strides=(STRIDE, 4, 1))


def band(number):
    return range(number * HEIGHT // BANDS, (number + 1) * HEIGHT // BANDS)


class Card:
    """Captures frames filled with their index, band by band, and notes the values in each frame that it plays."""

    def __init__(self):
        self.inputs = [card_buffer() for _ in range(SLOTS)]
        self.outputs = [card_buffer() for _ in range(SLOTS)]
        self.registers = np.ndarray(4, np.uint32, mmap.mmap(-1, 16))
        self.played = []
        self.threads = [threading.Thread(target=work, daemon=True) for work in (self.capture, self.play)]

    def wait(self, register, value):
        while int(self.registers[register]) < value:
            time.sleep(0.0005)

    def capture(self):
        for index in range(FRAMES):
            self.wait(UPLOADED, (index + 1 - SLOTS) * BANDS)
            for number in range(BANDS):
                time.sleep(1 / 60 / BANDS)
                self.inputs[index % SLOTS][band(number)] = index
                self.registers[CAPTURED] += 1

    def play(self):
        for index in range(FRAMES):
            self.wait(DOWNLOADED, index + 1)
            self.played.append(np.unique(self.outputs[index % SLOTS]).tolist())
            self.registers[PLAYED] += 1


card = Card()
with crossframe.Staging() as staging:
    xp = staging.xp
    captured, uploaded, downloaded, played = (staging.counter(card.registers, 4 * number) for number in range(4))
    inputs = [staging.bind(memory) for memory in card.inputs]
    outputs = [staging.bind(memory) for memory in card.outputs]
    frames = [staging.wrap(xp.zeros((HEIGHT, WIDTH, 4), np.uint8)) for _ in range(SLOTS)]
    for thread in card.threads:
        thread.start()

    for index in range(FRAMES):
        slot = index % SLOTS
        for number in range(BANDS):  # each band goes up as soon as the card has written it
            count = index * BANDS + number + 1
            staging.copy(
                inputs[slot], frames[slot], lines=band(number), after=(captured, count), then=(uploaded, count)
            )
        with staging.use(frames[slot]):
            xp.invert(frames[slot].array, out=frames[slot].array)
        staging.copy(frames[slot], outputs[slot], after=(played, index + 1 - SLOTS), then=(downloaded, index + 1))
    played.wait(FRAMES)

print(f"played on {staging.device}:", *(value for values in card.played for value in values))
