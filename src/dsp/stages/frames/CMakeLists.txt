target_sources(firth_dsp PRIVATE
  frame_stage.cpp)
