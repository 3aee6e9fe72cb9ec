-- A session with an LV2 instrument on "Bass", and the Lua instrument "Dexed" on "Keys".
local folder = os.getenv("ARDOUR_PROJECT")
assert(AudioEngine:set_backend("JACK", "ardour", ""), "no JACK backend")
assert(create_session(folder, "test", 48000), "no session")

local function channels(kind, count) return ARDOUR.ChanCount(ARDOUR.DataType(kind), count) end

local function add_track(name, instrument)
  assert(not instrument:isnil(), "no instrument for " .. name)
  local track = Session:new_midi_track(channels("midi", 1), channels("audio", 2), true, ARDOUR.PluginInfo(), nil, nil,
    1, name, ARDOUR.PresentationInfo.max_order, ARDOUR.TrackMode.Normal, false, false):front()
  assert(track:add_processor_by_index(instrument, 0, nil, true) == 0, "could not insert on " .. name)
end

for name in string.gmatch(os.getenv("ARDOUR_TRACKS"), "%S+") do
  if name == "Bass" then
    local nekobi = "http://distrho.sf.net/plugins/Nekobi"
    add_track(name, ARDOUR.LuaAPI.new_plugin(Session, nekobi, ARDOUR.PluginType.LV2, ""))
  else
    add_track(name, ARDOUR.LuaAPI.new_luaproc(Session, "Dexed"))
  end
end

io.open(folder .. "/ready", "w"):close()
while not io.open(folder .. "/quit") do ARDOUR.LuaAPI.usleep(20000) end
close_session()
AudioEngine:stop(false)
