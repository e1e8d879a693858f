/* The headers of release 0.3, in one file and without their comments. */
#include <stdint.h>

typedef int32_t wf_status;
enum {
  WF_OK = 0,
  WF_ERROR_INVALID_ARGUMENT = 1,
  WF_ERROR_TYPE_MISMATCH = 2,
  WF_ERROR_LIMIT_EXCEEDED = 3,
  WF_ERROR_UNSUPPORTED = 4,
  WF_ERROR_TEMP_TOO_SMALL = 5,
  WF_ERROR_COMPILE = 6,
  WF_ERROR_LINK = 7,
  WF_ERROR_NO_COMPILER = 8,
  WF_ERROR_NO_DEVICE = 9,
  WF_ERROR_WRONG_ARCH = 10,
  WF_ERROR_CUDA = 11,
  WF_ERROR_OUT_OF_MEMORY = 12,
  WF_ERROR_INTERNAL = 13
};

uint32_t wf_version(void);

const char* wf_status_name(wf_status status);

const char* wf_last_error(void);

wf_status wf_device_arch(uint32_t* arch);

wf_status wf_describe_system(const char** json);

typedef struct wf_plan wf_plan;

enum { WF_BUILD_FAST_MATH = 1 };

typedef struct wf_build_options {
  uint64_t struct_size;
  uint32_t arch;
  uint32_t flags;
  const char* policy;
} wf_build_options;

typedef int32_t wf_domain;
enum { WF_DOMAIN_RANGE = 0, WF_DOMAIN_AXES = 1, WF_DOMAIN_SEGMENTS = 2, WF_DOMAIN_LABELS = 3 };

enum { WF_INDEX_BASE_1 = 1, WF_INDEX_COLUMN_MAJOR = 2 };

wf_status wf_plan_load(const wf_plan* plan, void* stream);

wf_status wf_plan_describe(const wf_plan* plan, const char** json);

void wf_plan_cleanup(wf_plan* plan);

wf_status wf_tuning_load(const char* file);

typedef struct wf_blob wf_blob;

enum { WF_MAX_BLOB_ARCHS = 64 };

wf_status wf_plan_serialize(const wf_plan* plan, const uint32_t* archs, uint32_t arch_count,
                            wf_blob** blob);

wf_status wf_blob_query(const wf_blob* blob, const void** data, uint64_t* size);

void wf_blob_cleanup(wf_blob* blob);

wf_status wf_plan_deserialize(const void* data, uint64_t size, uint32_t arch, wf_plan** plan);

typedef struct wf_cache_stats {
  uint64_t struct_size;
  uint64_t memory_hits;
  uint64_t disk_hits;
  uint64_t compiles;
  uint64_t links;
  uint64_t memory_entries;
  uint64_t memory_bytes;
  uint64_t disk_entries;
  uint64_t disk_bytes;
} wf_cache_stats;

wf_status wf_cache_get_stats(wf_cache_stats* stats);

enum { WF_CACHE_MEMORY = 1, WF_CACHE_DISK = 2 };

wf_status wf_cache_clear(uint32_t which);

typedef struct wf_cache_config {
  uint64_t struct_size;
  const char* directory;
  uint64_t memory_limit;
  uint64_t disk_limit;
  uint32_t disabled;
  uint32_t reserved;
} wf_cache_config;

wf_status wf_cache_configure(const wf_cache_config* config);

wf_status wf_cache_put(const void* key, uint64_t key_size, const void* data, uint64_t size);

wf_status wf_cache_get(const void* key, uint64_t key_size, wf_blob** blob);

enum { WF_MAX_ITEM_SIZE = 1024, WF_MAX_STATE_SIZE = 16384, WF_MAX_ALIGNMENT = 64 };

typedef struct wf_type wf_type;

typedef int32_t wf_type_kind;
enum {
  WF_BOOL = 1,
  WF_I8 = 2,
  WF_I16 = 3,
  WF_I32 = 4,
  WF_I64 = 5,
  WF_U8 = 6,
  WF_U16 = 7,
  WF_U32 = 8,
  WF_U64 = 9,
  WF_F16 = 10,
  WF_BF16 = 11,
  WF_F32 = 12,
  WF_F64 = 13,
  WF_COMPLEX64 = 14,
  WF_COMPLEX128 = 15,
  WF_OPAQUE = 16,
  WF_STRUCT = 17,
  WF_F8E4M3 = 18,
  WF_F8E5M2 = 19
};

const wf_type* wf_type_builtin(wf_type_kind kind);

wf_status wf_type_opaque_create(uint64_t size, uint64_t alignment, wf_type** type);

wf_status wf_type_struct_create(const wf_type* const* members, uint32_t count, wf_type** type);

wf_status wf_type_query(const wf_type* type, wf_type_kind* kind, uint64_t* size,
                        uint64_t* alignment);

void wf_type_cleanup(wf_type* type);

typedef struct wf_op wf_op;

typedef int32_t wf_op_kind;
enum {
  WF_PLUS = 1,
  WF_TIMES = 2,
  WF_MIN = 3,
  WF_MAX = 4,
  WF_LOGICAL_AND = 5,
  WF_LOGICAL_OR = 6,
  WF_LOGICAL_XOR = 7,
  WF_BIT_AND = 8,
  WF_BIT_OR = 9,
  WF_BIT_XOR = 10,
  WF_IDENTITY = 11,

  WF_ARGMIN = 12,
  WF_ARGMAX = 13,
  WF_MINMAX = 14,
  WF_COUNT = 15,
  WF_ORDER_FREE_PLUS = 16,
  WF_ALL = WF_LOGICAL_AND,
  WF_ANY = WF_LOGICAL_OR
};

typedef int32_t wf_code_format;
enum { WF_CODE_LTOIR = 1, WF_CODE_SOURCE = 2, WF_CODE_PTX = 3 };

enum { WF_MAX_MODULE_SIZE = 256 << 20, WF_MAX_MODULES = 256, WF_MAX_NAME_LENGTH = 4096 };

typedef struct wf_module {
  uint64_t struct_size;
  const void* code;
  uint64_t size;
  wf_code_format format;
  uint32_t reserved;
} wf_module;

enum { WF_OP_COMMUTATIVE = 1 };

typedef struct wf_op_desc {
  uint64_t struct_size;
  const char* name;
  const void* code;
  uint64_t size;
  wf_code_format format;
  uint32_t flags;
  const wf_type* state;
  const wf_module* const* modules;
  uint64_t module_count;
} wf_op_desc;

const wf_op* wf_op_builtin(wf_op_kind kind);

wf_status wf_op_create(const wf_op_desc* desc, wf_op** op);

void wf_op_cleanup(wf_op* op);

typedef struct wf_iter wf_iter;

wf_status wf_iter_pointer_create(const wf_type* type, wf_iter** iter);

wf_status wf_iter_view_create(const wf_type* type, wf_iter** iter);

wf_status wf_iter_counting_create(const wf_type* type, wf_iter** iter);

wf_status wf_iter_constant_create(const wf_type* type, wf_iter** iter);

wf_status wf_iter_device_constant_create(const wf_type* type, wf_iter** iter);

wf_status wf_iter_transform_create(const wf_iter* base, const wf_op* op, const wf_type* type,
                                   wf_iter** iter);

wf_status wf_iter_transform_output_create(const wf_iter* base, const wf_op* op, const wf_type* type,
                                          wf_iter** iter);

wf_status wf_iter_zip_create(const wf_iter* const* parts, uint32_t count, wf_iter** iter);

wf_status wf_iter_permutation_create(const wf_iter* values, const wf_iter* indices, wf_iter** iter);

wf_status wf_iter_reverse_create(const wf_iter* base, wf_iter** iter);

wf_status wf_iter_discard_create(const wf_type* type, wf_iter** iter);

wf_status wf_iter_shuffle_create(const wf_type* type, wf_iter** iter);

typedef int32_t wf_cache_modifier;
enum {
  WF_LOAD_READ_ONLY = 0,
  WF_LOAD_CACHE_ALL = 1,
  WF_LOAD_CACHE_L2 = 2,
  WF_LOAD_STREAMING = 3,
  WF_LOAD_VOLATILE = 4
};

wf_status wf_iter_cache_modified_create(const wf_type* type, wf_cache_modifier modifier,
                                        wf_iter** iter);

typedef struct wf_custom_iter_desc {
  uint64_t struct_size;
  const wf_type* type;
  const wf_type* state;
  const wf_op* advance;
  const wf_op* read;
  const wf_op* write;
} wf_custom_iter_desc;

wf_status wf_iter_custom_create(const wf_custom_iter_desc* desc, wf_iter** iter);

wf_status wf_iter_query(const wf_iter* iter, const wf_type** type, uint32_t* slot_count);

void wf_iter_cleanup(wf_iter* iter);

enum { WF_REDUCE_NONDETERMINISTIC = 1, WF_REDUCE_ALONG_AXIS = 2 };

typedef struct wf_reduce_desc {
  uint64_t struct_size;
  const wf_iter* in;
  const wf_iter* out;
  const wf_op* op;
  const wf_iter* init;
  const wf_type* accumulator;
  const wf_build_options* options;
  wf_domain domain;
  uint32_t index_flags;

  const wf_iter* offsets;
  const wf_iter* ends;

  const int64_t* shape;
  const int32_t* axes;
  uint32_t rank;
  uint32_t axis_count;

  const wf_iter* labels;
  const wf_iter* gather;
  uint32_t flags;
  uint32_t reserved;
} wf_reduce_desc;

typedef struct wf_reduce_args {
  uint64_t struct_size;
  void* const* in;
  void* const* out;
  uint64_t count;
  void* stream;
  void* temp;
  uint64_t temp_size;
  void* const* init;
  const void* op_state;

  void* const* offsets;
  void* const* ends;
  uint64_t segment_count;

  const int64_t* shape;
  const int32_t* axes;
  uint32_t rank;
  uint32_t axis_count;

  void* const* labels;
  uint64_t group_count;
  void* const* gather;
} wf_reduce_args;

wf_status wf_reduce_build(const wf_reduce_desc* desc, wf_plan** plan);
wf_status wf_reduce_temp_size(const wf_plan* plan, const wf_reduce_args* args, uint64_t* size);
wf_status wf_reduce_compute(const wf_plan* plan, const wf_reduce_args* args);

wf_status wf_reduce_explain(const wf_plan* plan, const wf_reduce_args* args, const char** json);

typedef struct wf_group_by_desc {
  uint64_t struct_size;
  const wf_iter* keys;
  const wf_iter* out_count;
  const wf_iter* out_keys;
  const wf_iter* out_labels;
  const wf_iter* values;
  const wf_op* op;
  const wf_iter* out_values;
  const wf_type* accumulator;
  const wf_build_options* options;
  uint32_t flags;
  uint32_t index_flags;
} wf_group_by_desc;

typedef struct wf_group_by_args {
  uint64_t struct_size;
  void* const* keys;
  void* const* out_count;
  void* const* out_keys;
  uint64_t count;
  void* stream;
  void* temp;
  uint64_t temp_size;
  const uint64_t* capacity;
  void* const* out_labels;
  void* const* values;
  void* const* out_values;
  const void* op_state;
} wf_group_by_args;

wf_status wf_group_by_build(const wf_group_by_desc* desc, wf_plan** plan);
wf_status wf_group_by_temp_size(const wf_plan* plan, const wf_group_by_args* args, uint64_t* size);
wf_status wf_group_by_compute(const wf_plan* plan, const wf_group_by_args* args);

typedef int32_t wf_binning;
enum { WF_BINS_EVEN = 0, WF_BINS_EDGES = 1, WF_BINS_INDEX = 2 };

enum { WF_HISTOGRAM_CLOSED = 1 };

typedef struct wf_histogram_desc {
  uint64_t struct_size;
  const wf_iter* in;
  const wf_iter* out;
  const wf_iter* weights;
  const wf_iter* edges;
  const wf_type* bounds;
  const wf_build_options* options;
  wf_binning binning;
  uint32_t flags;
} wf_histogram_desc;

typedef struct wf_histogram_args {
  uint64_t struct_size;
  void* const* in;
  void* const* out;
  uint64_t count;
  uint64_t bin_count;
  void* stream;
  void* temp;
  uint64_t temp_size;
  const void* lower;
  const void* upper;
  void* const* edges;
  void* const* weights;
} wf_histogram_args;

wf_status wf_histogram_build(const wf_histogram_desc* desc, wf_plan** plan);
wf_status wf_histogram_temp_size(const wf_plan* plan, const wf_histogram_args* args,
                                 uint64_t* size);
wf_status wf_histogram_compute(const wf_plan* plan, const wf_histogram_args* args);

enum { WF_TOP_K_SMALLEST = 1, WF_TOP_K_UNSORTED = 2 };

typedef struct wf_top_k_desc {
  uint64_t struct_size;
  const wf_iter* keys;
  const wf_iter* out_keys;
  const wf_iter* out_indices;
  const wf_op* less;
  const wf_op* extract;
  const wf_type* extracted;
  const wf_build_options* options;
  wf_domain domain;
  uint32_t flags;
  uint32_t index_flags;
  uint32_t reserved;
  const wf_iter* values;
  const wf_iter* out_values;
  const wf_iter* line_k;
  const wf_iter* offsets;
  const wf_iter* ends;
} wf_top_k_desc;

typedef struct wf_top_k_args {
  uint64_t struct_size;
  void* const* keys;
  void* const* out_keys;
  void* const* out_indices;
  uint64_t count;
  uint64_t k;
  void* stream;
  void* temp;
  uint64_t temp_size;
  const void* less_state;
  const void* extract_state;
  const int64_t* shape;
  uint32_t rank;
  int32_t axis;
  void* const* values;
  void* const* out_values;
  void* const* line_k;
  void* const* offsets;
  void* const* ends;
  uint64_t segment_count;
} wf_top_k_args;

wf_status wf_top_k_build(const wf_top_k_desc* desc, wf_plan** plan);
wf_status wf_top_k_temp_size(const wf_plan* plan, const wf_top_k_args* args, uint64_t* size);
wf_status wf_top_k_compute(const wf_plan* plan, const wf_top_k_args* args);

enum { WF_NTH_PAIRS = 1, WF_NTH_PROPAGATE_NAN = 2, WF_NTH_PARTITION = 4 };

typedef struct wf_nth_desc {
  uint64_t struct_size;
  const wf_iter* keys;
  const wf_iter* out_keys;
  const wf_iter* out_indices;
  const wf_iter* values;
  const wf_iter* out_values;
  const wf_op* less;
  const wf_op* extract;
  const wf_type* extracted;
  const wf_build_options* options;
  wf_domain domain;
  uint32_t flags;
  uint32_t index_flags;
  uint32_t reserved;
  const wf_iter* line_ranks;
  const wf_iter* offsets;
  const wf_iter* ends;
} wf_nth_desc;

typedef struct wf_nth_args {
  uint64_t struct_size;
  void* const* keys;
  void* const* out_keys;
  void* const* out_indices;
  uint64_t count;
  const uint64_t* ranks;
  uint64_t ranks_per_line;
  void* stream;
  void* temp;
  uint64_t temp_size;
  void* const* values;
  void* const* out_values;
  void* const* line_ranks;
  const void* less_state;
  const void* extract_state;

  void* const* offsets;
  void* const* ends;
  uint64_t segment_count;

  const int64_t* shape;
  uint32_t rank;
  int32_t axis;
} wf_nth_args;

wf_status wf_nth_build(const wf_nth_desc* desc, wf_plan** plan);
wf_status wf_nth_temp_size(const wf_plan* plan, const wf_nth_args* args, uint64_t* size);
wf_status wf_nth_compute(const wf_plan* plan, const wf_nth_args* args);

enum { WF_MAX_STAGES = 4 };

typedef struct wf_stage {
  uint64_t struct_size;
  const wf_op* op;
  const wf_op* map;
  const wf_type* accumulator;
} wf_stage;

typedef struct wf_reduce_map_desc {
  uint64_t struct_size;
  const wf_iter* in;
  const wf_stage* const* stages;
  uint32_t stage_count;
  wf_domain domain;

  const wf_iter* out;
  const wf_op* map;
  const wf_type* map_type;
  const wf_iter* line_out;
  const wf_op* line_map;
  const wf_type* line_map_type;

  const wf_iter* per_position;
  const wf_iter* per_line;

  const wf_build_options* options;
  const wf_iter* offsets;
  const wf_iter* ends;
} wf_reduce_map_desc;

typedef struct wf_reduce_map_args {
  uint64_t struct_size;
  void* const* in;
  void* const* out;
  void* const* line_out;
  uint64_t count;
  void* stream;
  void* temp;
  uint64_t temp_size;
  void* const* per_position;
  void* const* per_line;

  void* const* stages;
  const void* map_state;
  const void* line_map_state;

  void* const* offsets;
  void* const* ends;
  uint64_t segment_count;

  const int64_t* shape;
  const int32_t* axes;
  uint32_t rank;
  uint32_t axis_count;
} wf_reduce_map_args;

wf_status wf_reduce_map_build(const wf_reduce_map_desc* desc, wf_plan** plan);
wf_status wf_reduce_map_temp_size(const wf_plan* plan, const wf_reduce_map_args* args,
                                  uint64_t* size);
wf_status wf_reduce_map_compute(const wf_plan* plan, const wf_reduce_map_args* args);

wf_status wf_reduce_map_explain(const wf_plan* plan, const wf_reduce_map_args* args,
                                const char** json);

typedef struct wf_unique_desc {
  uint64_t struct_size;
  const wf_iter* keys;
  const wf_iter* out_keys;
  const wf_iter* out_count;
  const wf_op* equal;
  const wf_build_options* options;
  const wf_iter* values;
  const wf_iter* out_values;
} wf_unique_desc;

typedef struct wf_unique_args {
  uint64_t struct_size;
  void* const* keys;
  void* const* out_keys;
  void* const* out_count;
  uint64_t count;
  void* stream;
  void* temp;
  uint64_t temp_size;
  const uint64_t* capacity;
  const void* equal_state;
  void* const* values;
  void* const* out_values;
} wf_unique_args;

wf_status wf_unique_build(const wf_unique_desc* desc, wf_plan** plan);
wf_status wf_unique_temp_size(const wf_plan* plan, const wf_unique_args* args, uint64_t* size);
wf_status wf_unique_compute(const wf_plan* plan, const wf_unique_args* args);

typedef struct wf_reduce_by_key_desc {
  uint64_t struct_size;
  const wf_iter* keys;
  const wf_iter* out_keys;
  const wf_iter* out_values;
  const wf_iter* out_count;
  const wf_iter* values;
  const wf_op* op;
  const wf_type* accumulator;
  const wf_op* equal;
  const wf_build_options* options;
} wf_reduce_by_key_desc;

typedef struct wf_reduce_by_key_args {
  uint64_t struct_size;
  void* const* keys;
  void* const* out_keys;
  void* const* out_values;
  void* const* out_count;
  uint64_t count;
  void* stream;
  void* temp;
  uint64_t temp_size;
  const uint64_t* capacity;
  void* const* values;
  const void* op_state;
  const void* equal_state;
} wf_reduce_by_key_args;

wf_status wf_reduce_by_key_build(const wf_reduce_by_key_desc* desc, wf_plan** plan);
wf_status wf_reduce_by_key_temp_size(const wf_plan* plan, const wf_reduce_by_key_args* args,
                                     uint64_t* size);
wf_status wf_reduce_by_key_compute(const wf_plan* plan, const wf_reduce_by_key_args* args);

enum { WF_SCAN_EXCLUSIVE = 1, WF_SCAN_ALONG_AXIS = 2, WF_SCAN_REVERSE = 4 };

typedef struct wf_scan_desc {
  uint64_t struct_size;
  const wf_iter* in;
  const wf_iter* out;
  const wf_op* op;
  const wf_iter* init;
  const wf_type* accumulator;
  const wf_build_options* options;
  wf_domain domain;
  uint32_t flags;
  const wf_iter* offsets;
  const wf_iter* ends;
  const wf_iter* keys;
  const wf_op* equal;
} wf_scan_desc;

typedef struct wf_scan_args {
  uint64_t struct_size;
  void* const* in;
  void* const* out;
  uint64_t count;
  void* stream;
  void* temp;
  uint64_t temp_size;
  void* const* init;
  const void* op_state;

  void* const* offsets;
  void* const* ends;
  uint64_t segment_count;

  const int64_t* shape;
  uint32_t rank;
  int32_t axis;

  void* const* keys;
  const void* equal_state;
} wf_scan_args;

wf_status wf_scan_build(const wf_scan_desc* desc, wf_plan** plan);
wf_status wf_scan_temp_size(const wf_plan* plan, const wf_scan_args* args, uint64_t* size);
wf_status wf_scan_compute(const wf_plan* plan, const wf_scan_args* args);

enum { WF_SEARCH_UPPER_BOUND = 1 };

typedef struct wf_search_desc {
  uint64_t struct_size;
  const wf_iter* sorted;
  const wf_iter* needles;
  const wf_iter* out;
  const wf_op* less;
  const wf_build_options* options;
  uint32_t flags;
  uint32_t index_flags;
} wf_search_desc;

typedef struct wf_search_args {
  uint64_t struct_size;
  void* const* sorted;
  void* const* needles;
  void* const* out;
  uint64_t count;
  uint64_t needle_count;
  void* stream;
  void* temp;
  uint64_t temp_size;
  const void* less_state;
  uint64_t line_count;
} wf_search_args;

wf_status wf_search_build(const wf_search_desc* desc, wf_plan** plan);
wf_status wf_search_temp_size(const wf_plan* plan, const wf_search_args* args, uint64_t* size);
wf_status wf_search_compute(const wf_plan* plan, const wf_search_args* args);

typedef struct wf_select_desc {
  uint64_t struct_size;
  const wf_iter* in;
  const wf_iter* out;
  const wf_iter* out_count;
  const wf_op* predicate;
  const wf_iter* flags;
  const wf_build_options* options;
  const wf_iter* rest;
  const wf_op* second_predicate;
  const wf_iter* second_out;
} wf_select_desc;

typedef struct wf_select_args {
  uint64_t struct_size;
  void* const* in;
  void* const* out;
  void* const* out_count;
  uint64_t count;
  void* stream;
  void* temp;
  uint64_t temp_size;
  const uint64_t* capacity;
  void* const* flags;
  const void* predicate_state;
  void* const* rest;
  void* const* second_out;
  const void* second_predicate_state;
} wf_select_args;

wf_status wf_select_build(const wf_select_desc* desc, wf_plan** plan);
wf_status wf_select_temp_size(const wf_plan* plan, const wf_select_args* args, uint64_t* size);
wf_status wf_select_compute(const wf_plan* plan, const wf_select_args* args);

typedef int32_t wf_index_layout;
enum { WF_INDICES_FLAT = 0, WF_INDICES_BY_ITEM = 1, WF_INDICES_BY_AXIS = 2 };

typedef struct wf_find_all_desc {
  uint64_t struct_size;
  const wf_iter* in;
  const wf_iter* out;
  const wf_iter* out_count;
  const wf_op* predicate;
  const wf_build_options* options;
  wf_index_layout layout;
  uint32_t index_flags;
} wf_find_all_desc;

typedef struct wf_find_all_args {
  uint64_t struct_size;
  void* const* in;
  void* const* out;
  void* const* out_count;
  uint64_t count;
  void* stream;
  void* temp;
  uint64_t temp_size;
  const uint64_t* capacity;
  const void* predicate_state;
  const int64_t* shape;
  uint64_t rank;
} wf_find_all_args;

wf_status wf_find_all_build(const wf_find_all_desc* desc, wf_plan** plan);
wf_status wf_find_all_temp_size(const wf_plan* plan, const wf_find_all_args* args, uint64_t* size);
wf_status wf_find_all_compute(const wf_plan* plan, const wf_find_all_args* args);

enum { WF_SORT_DESCENDING = 1 };

typedef int32_t wf_sort_method;
enum { WF_SORT_AUTO = 0, WF_SORT_RADIX = 1, WF_SORT_MERGE = 2 };

typedef struct wf_sort_desc {
  uint64_t struct_size;
  const wf_iter* keys;
  const wf_iter* out_keys;
  const wf_iter* values;
  const wf_iter* out_values;
  const wf_op* less;
  const wf_op* extract;
  const wf_type* extracted;
  const wf_build_options* options;
  wf_domain domain;
  uint32_t flags;
  wf_sort_method method;
  uint32_t index_flags;
  const wf_iter* offsets;
  const wf_iter* ends;
} wf_sort_desc;

typedef struct wf_sort_args {
  uint64_t struct_size;
  void* const* keys;
  void* const* out_keys;
  void* const* values;
  void* const* out_values;
  uint64_t count;
  void* stream;
  void* temp;
  uint64_t temp_size;
  const void* less_state;
  const void* extract_state;

  void* spare_keys;
  void* spare_values;

  uint32_t begin_bit;
  uint32_t end_bit;

  void* const* offsets;
  void* const* ends;
  uint64_t segment_count;

  const int64_t* shape;
  uint32_t rank;
  int32_t axis;
} wf_sort_args;

wf_status wf_sort_build(const wf_sort_desc* desc, wf_plan** plan);
wf_status wf_sort_temp_size(const wf_plan* plan, const wf_sort_args* args, uint64_t* size);
wf_status wf_sort_compute(const wf_plan* plan, const wf_sort_args* args);

typedef struct wf_merge_desc {
  uint64_t struct_size;
  const wf_iter* first_keys;
  const wf_iter* second_keys;
  const wf_iter* out_keys;
  const wf_iter* first_values;
  const wf_iter* second_values;
  const wf_iter* out_values;
  const wf_op* less;
  const wf_op* extract;
  const wf_type* extracted;
  const wf_build_options* options;
  uint32_t flags;
  uint32_t reserved;
} wf_merge_desc;

typedef struct wf_merge_args {
  uint64_t struct_size;
  void* const* first_keys;
  void* const* second_keys;
  void* const* out_keys;
  uint64_t first_count;
  uint64_t second_count;
  void* stream;
  void* temp;
  uint64_t temp_size;
  void* const* first_values;
  void* const* second_values;
  void* const* out_values;
  const void* less_state;
  const void* extract_state;
} wf_merge_args;

wf_status wf_merge_build(const wf_merge_desc* desc, wf_plan** plan);
wf_status wf_merge_temp_size(const wf_plan* plan, const wf_merge_args* args, uint64_t* size);
wf_status wf_merge_compute(const wf_plan* plan, const wf_merge_args* args);

typedef struct wf_transform_desc {
  uint64_t struct_size;
  const wf_iter* in;
  const wf_iter* out;
  const wf_op* op;
  const wf_iter* second;
  const wf_build_options* options;
} wf_transform_desc;

typedef struct wf_transform_args {
  uint64_t struct_size;
  void* const* in;
  void* const* out;
  uint64_t count;
  void* stream;
  void* temp;
  uint64_t temp_size;
  void* const* second;
  const void* op_state;
  const int64_t* shape;
  uint64_t rank;
} wf_transform_args;

wf_status wf_transform_build(const wf_transform_desc* desc, wf_plan** plan);
wf_status wf_transform_temp_size(const wf_plan* plan, const wf_transform_args* args,
                                 uint64_t* size);
wf_status wf_transform_compute(const wf_plan* plan, const wf_transform_args* args);

typedef struct wf_for_each_desc {
  uint64_t struct_size;
  const wf_iter* in;
  const wf_op* op;
  const wf_build_options* options;
} wf_for_each_desc;

typedef struct wf_for_each_args {
  uint64_t struct_size;
  void* const* in;
  uint64_t count;
  void* stream;
  void* temp;
  uint64_t temp_size;
  const void* op_state;
  const int64_t* shape;
  uint64_t rank;
} wf_for_each_args;

wf_status wf_for_each_build(const wf_for_each_desc* desc, wf_plan** plan);
wf_status wf_for_each_temp_size(const wf_plan* plan, const wf_for_each_args* args, uint64_t* size);
wf_status wf_for_each_compute(const wf_plan* plan, const wf_for_each_args* args);

enum { WF_MAX_RANK = 64 };

typedef struct wf_view {
  uint64_t struct_size;
  void* data;
  const int64_t* shape;
  const int64_t* strides;
  uint64_t rank;
} wf_view;

wf_status wf_view_from_dlpack(const void* tensor, wf_view* view, int64_t* strides,
                              const wf_type** type);

typedef struct wf_rolling_desc {
  uint64_t struct_size;
  const wf_iter* in;
  const wf_iter* out;
  const wf_op* op;
  const wf_type* accumulator;
  const wf_build_options* options;
} wf_rolling_desc;

typedef struct wf_rolling_args {
  uint64_t struct_size;
  void* const* in;
  void* const* out;
  uint64_t count;
  void* stream;
  void* temp;
  uint64_t temp_size;
  const void* op_state;

  uint64_t before;
  uint64_t after;

  const int64_t* shape;
  uint32_t rank;
  int32_t axis;
} wf_rolling_args;

wf_status wf_rolling_build(const wf_rolling_desc* desc, wf_plan** plan);
wf_status wf_rolling_temp_size(const wf_plan* plan, const wf_rolling_args* args, uint64_t* size);
wf_status wf_rolling_compute(const wf_plan* plan, const wf_rolling_args* args);
