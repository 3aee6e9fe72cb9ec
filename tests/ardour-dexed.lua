ardour { ["type"] = "dsp", name = "Dexed", category = "Instrument", license = "GPL-3.0-or-later", author = "Ecotone",
  description = "Stands in for Dexed: all its voice parameters, but two operators and no envelopes." }

function dsp_ioconfig() return { { midi_in = 1, audio_in = 0, audio_out = 1 } } end

function dsp_params() return { --[[PARAMETERS]] } end

local rate, place, key, phase = 48000, {}, nil, 0

function dsp_init(sample_rate)
  rate = sample_rate
  for index, parameter in ipairs(dsp_params()) do place[parameter.name] = index end
end

-- A sine at the key's pitch, whatever the patch, modulated by operator 2 at a whole multiple of that pitch.
function dsp_run(_, outputs, count)
  for _, event in pairs(midiin) do
    local status, pitch, velocity = event.data[1] >> 4, event.data[2], event.data[3]
    if status == 9 and velocity > 0 then key = pitch
    elseif (status == 8 or status == 9) and pitch == key then key = nil end
  end
  local controls, samples = CtrlPorts:array(), outputs[1]:array()
  local level = 0.1 + 0.2 * controls[place["OP1 OUTPUT LEVEL"]]
  local depth = controls[place["OP2 OUTPUT LEVEL"]]
  local ratio = 2 + math.floor(controls[place["OP2 F COARSE"]] * 31 + 0.5) % 4
  local step = key and 2 * math.pi * 440 * 2 ^ ((key - 69) / 12) / rate
  for sample = 1, count do
    if key then
      phase = (phase + step) % (2 * math.pi)
      samples[sample] = level * math.sin(phase + depth * math.sin(ratio * phase))
    else
      samples[sample] = 0
    end
  end
end
