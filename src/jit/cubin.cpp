#include "jit/cubin.h"

#include <elf.h>

#include <cstring>
#include <optional>

#include "model/error.h"

namespace wf {
namespace {

// From sm_90 on, a kernel's section of shared memory starts with this much for the system.
constexpr uint64_t kReservedSharedBytes = 1024;

// The section .nv.info is a list of these. nvdisasm prints the names of the numbers below.
struct InfoRecord {
  uint8_t format;
  uint8_t attribute;
  uint16_t size;  // of what follows, if the format is kSizedFormat
};
constexpr uint8_t kSizedFormat = 4;       // EIFMT_SVAL
constexpr uint8_t kFrameSize = 0x11;      // EIATTR_FRAME_SIZE
constexpr uint8_t kRegisterCount = 0x2f;  // EIATTR_REGCOUNT

// A cubin is an ELF file.
class Cubin {
 public:
  explicit Cubin(std::string_view bytes) : bytes_(bytes), header_(read<Elf64_Ehdr>(0)) {}

  std::optional<Elf64_Shdr> find_section(std::string_view name) const {
    for (uint32_t index = 0; index < header_.e_shnum; ++index) {
      if (text(header_.e_shstrndx, section(index).sh_name) == name) return section(index);
    }
    return std::nullopt;
  }

  // Such an attribute holds the index of a function's symbol, and then its value.
  uint32_t attribute(std::string_view function, uint8_t wanted) const {
    const Elf64_Shdr info = find_section(".nv.info").value_or(Elf64_Shdr{});
    for (uint64_t at = info.sh_offset; at < info.sh_offset + info.sh_size;) {
      const auto record = read<InfoRecord>(at);
      at += sizeof record;
      if (record.format != kSizedFormat) continue;
      if (record.attribute == wanted && symbol_name(read<uint32_t>(at)) == function)
        return read<uint32_t>(at + sizeof(uint32_t));
      at += record.size;
    }
    fail(Status::kInternal, "the cubin of {} lacks attribute {:#x}", function, wanted);
  }

 private:
  std::string_view from(uint64_t at, uint64_t least_size) const {
    if (at > bytes_.size() || bytes_.size() - at < least_size)
      fail(Status::kInternal, "a cubin points past its end");
    return bytes_.substr(at);
  }

  template <class T>
  T read(uint64_t at) const {
    T value;
    std::memcpy(&value, from(at, sizeof value).data(), sizeof value);
    return value;
  }

  Elf64_Shdr section(uint32_t index) const {
    return read<Elf64_Shdr>(header_.e_shoff + uint64_t{index} * header_.e_shentsize);
  }

  std::string_view text(uint32_t string_table, uint32_t offset) const {
    const std::string_view rest = from(section(string_table).sh_offset + offset, 1);
    return rest.substr(0, rest.find('\0'));
  }

  std::string_view symbol_name(uint32_t index) const {
    const Elf64_Shdr symbols = find_section(".symtab").value_or(Elf64_Shdr{});
    return text(symbols.sh_link,
                read<Elf64_Sym>(symbols.sh_offset + index * sizeof(Elf64_Sym)).st_name);
  }

  std::string_view bytes_;
  Elf64_Ehdr header_;
};

}  // namespace

Resources resources_in(std::string_view cubin, std::string_view kernel, uint32_t arch) {
  const Cubin file(cubin);
  const auto shared = file.find_section(fmt::format(".nv.shared.{}", kernel));
  uint64_t shared_bytes = shared ? shared->sh_size : 0;
  if (arch >= 90) shared_bytes -= std::min(shared_bytes, kReservedSharedBytes);
  return {file.attribute(kernel, kRegisterCount), static_cast<uint32_t>(shared_bytes),
          file.attribute(kernel, kFrameSize)};
}

}  // namespace wf
