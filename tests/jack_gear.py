"""A JACK client for gear.Gear. It has a process to itself, because libjack can hang in closing."""

import faulthandler
import json
import sys
from collections import deque
from queue import SimpleQueue
from threading import Thread

import jack

client = jack.Client(sys.argv[1], no_start_server=True)
inlet, outlet = client.midi_inports.register("in"), client.midi_outports.register("out")
waiting, news, rate = deque(), SimpleQueue(), client.samplerate
frame = pulse = bpm = 0


@client.set_process_callback
def process(frames):
    global frame, pulse
    for at, data in inlet.incoming_midi_events():
        news.put(["heard", (frame + at) / rate, bytes(data).hex()])
    outlet.clear_buffer()
    while waiting:
        outlet.write_midi_event(0, message := waiting.popleft())
        news.put(["sent", frame / rate, bytes(message).hex()])
    pulse = max(pulse, frame)
    while bpm and pulse < frame + frames:
        outlet.write_midi_event(int(pulse) - frame, [0xF8])
        news.put(["sent", pulse / rate, "f8"])
        pulse += rate * 60 / (24 * bpm)
    frame += frames


def tell():
    while True:
        print(json.dumps(news.get()), flush=True)


with client:
    print(flush=True)
    Thread(target=tell, daemon=True).start()
    for order in map(json.loads, sys.stdin):
        if isinstance(order, list):
            waiting.extend(order)
        else:
            bpm = order
    faulthandler.dump_traceback_later(2, exit=True)
