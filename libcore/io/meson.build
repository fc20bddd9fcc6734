core_sources += files(
  'decimal_marks.cpp',
  'header.cpp',
  'npy.cpp',
  'read_file.cpp',
  'read_table.cpp',
  'records.cpp',
  'safetensors.cpp',
  'stored_array.cpp',
  'table.cpp',
  'table_pieces.cpp',
  'text.cpp',
  'write_file.cpp',
  'write_table.cpp',
)
core_private += [cpp.find_library('csv', has_headers: 'csv.h'), dependency('nlohmann_json')]
# It is compiled in, so users' programs need not link it.
cpp.has_header('xxhash.h', required: true)
