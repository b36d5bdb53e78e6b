// Every object of a driver points to one table of functions. While a fault is set, that table's
// entries are replaced with ones that count, and then fail or forward.
#include "support/faulty_driver.hpp"

#include <gtest/gtest.h>

#ifndef _WIN32
#include <sys/mman.h>
#include <unistd.h>
#endif

#include <chrono>
#include <condition_variable>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <map>
#include <mutex>
#include <stdexcept>
#include <string_view>
#include <thread>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

#include "firth/error.hpp"
#include "opencl/state.hpp"

namespace firth::test {
namespace {

using opencl::Api;

// Far more than any work here takes, on a loaded machine with no compiled kernel at hand.
constexpr std::chrono::minutes time_to_call_it_a_hang(5);

class Ledger {
 public:
  void start(const Fault& fault) {
    const std::scoped_lock lock(mutex_);
    report_ = {.fault = fault};
    lost_context_ = nullptr;
    contexts_.clear();
  }

  FaultReport report() {
    const std::scoped_lock lock(mutex_);
    return report_;
  }

  /// The result that a call on `object` is to have. Both kinds of error come up in a sweep.
  cl_int verdict(std::string_view function, const void* object) {
    const std::scoped_lock lock(mutex_);
    if (function == "clBuildProgram") ++report_.builds;
    const Fault& fault = report_.fault;
    const cl_int error = fault.call % 2 == 0 ? CL_OUT_OF_RESOURCES : CL_OUT_OF_HOST_MEMORY;
    if (lost_context_ != nullptr && contexts_[object] == lost_context_) return error;
    if (!fault.function.empty() && function != fault.function) return CL_SUCCESS;
    if (report_.calls++ != fault.call) return CL_SUCCESS;
    report_.function = function;
    if (fault.span == Fault::Span::for_good) lost_context_ = contexts_[object];
    return error;
  }

  /// `object` has been made from `parent`, or is a context if that is null.
  void made(const void* object, const void* parent) {
    const std::scoped_lock lock(mutex_);
    contexts_[object] = parent == nullptr ? object : contexts_[parent];
    ++report_.leaks;
  }

  void transferred(std::size_t FaultReport::* total, std::size_t bytes) {
    const std::scoped_lock lock(mutex_);
    report_.*total += bytes;
  }

  void count(int references) {
    const std::scoped_lock lock(mutex_);
    report_.leaks += references;
  }

 private:
  std::mutex mutex_;
  FaultReport report_;
  const void* lost_context_ = nullptr;
  std::map<const void*, const void*> contexts_;
};

// Spares the driver its slow work. The nth context of a run is the nth of the run before, and a
// program that is built as an earlier one was has that *twin* answer for it.
class Store {
 public:
  void start() { contexts_taken_.clear(); }

  cl_context take_context(const Api& cl, const cl_context_properties* properties, cl_uint count,
                          const cl_device_id* ids, cl_int* code) {
    const std::scoped_lock lock(mutex_);
    const std::vector<cl_device_id> devices(ids, ids + count);
    cl_context& context = contexts_[{devices, contexts_taken_[devices]++}];
    if (context == nullptr) {
      context = cl.clCreateContext(properties, count, ids, nullptr, nullptr, code);
    }
    if (context != nullptr) *code = cl.clRetainContext(context);
    return context;
  }

  cl_program note(cl_program program, cl_context context, std::string_view contents) {
    const std::scoped_lock lock(mutex_);
    origins_[program] = {context, std::string(contents)};
    twins_.erase(program);
    return program;
  }

  cl_int build(const Api& cl, cl_program program, const char* flags) {
    const std::scoped_lock lock(mutex_);
    cl_program& twin = built_[{origins_.at(program), flags}];
    if (twin == nullptr) {
      const cl_int code = cl.clBuildProgram(program, 0, nullptr, flags, nullptr, nullptr);
      if (code != CL_SUCCESS) return code;
      cl.clRetainProgram(twin = program);
    }
    twins_[program] = twin;
    return CL_SUCCESS;
  }

  cl_program twin_of(cl_program program) {
    const std::scoped_lock lock(mutex_);
    return twins_.contains(program) ? twins_[program] : program;
  }

  void clear(const Api& cl) {
    for (const auto& [key, program] : std::exchange(built_, {})) {
      if (program != nullptr) cl.clReleaseProgram(program);
    }
    for (const auto& [key, context] : std::exchange(contexts_, {})) {
      if (context != nullptr) cl.clReleaseContext(context);
    }
  }

 private:
  using Origin = std::pair<cl_context, std::string>;  // With the source or the binary.

  std::mutex mutex_;
  std::map<std::vector<cl_device_id>, std::size_t> contexts_taken_;
  std::map<std::pair<std::vector<cl_device_id>, std::size_t>, cl_context> contexts_;
  std::map<cl_program, Origin> origins_;
  std::map<std::pair<Origin, std::string>, cl_program> built_;
  std::map<cl_program, cl_program> twins_;
};

// A C function's pointer has no room for state.
Ledger ledger;
Store store;
Api own;   // The driver's functions.
Api real;  // The same, behind the Store.

void put_store_in_front() {
  real = own;
  real.clCreateContext = [](auto properties, auto count, auto ids, auto, auto, auto code) {
    return store.take_context(own, properties, count, ids, code);
  };
  real.clCreateProgramWithSource = [](auto context, auto count, auto texts, auto sizes, auto code) {
    return store.note(own.clCreateProgramWithSource(context, count, texts, sizes, code), context,
                      {texts[0], sizes[0]});
  };
  real.clCreateProgramWithBinary = [](auto context, auto count, auto ids, auto sizes, auto binaries,
                                      auto... rest) {
    return store.note(own.clCreateProgramWithBinary(context, count, ids, sizes, binaries, rest...),
                      context, {reinterpret_cast<const char*>(binaries[0]), sizes[0]});
  };
  real.clBuildProgram = [](auto program, auto, auto, auto flags, auto...) {
    return store.build(own, program, flags);
  };
#define FIRTH_ASK_TWIN(name) \
  real.name = [](auto program, auto... rest) { return own.name(store.twin_of(program), rest...); }
  FIRTH_ASK_TWIN(clCreateKernel);
  FIRTH_ASK_TWIN(clGetProgramBuildInfo);
  FIRTH_ASK_TWIN(clGetProgramInfo);
#undef FIRTH_ASK_TWIN
}

template <class... Arguments>
auto first_of(Arguments... arguments) {
  return std::get<0>(std::tuple(arguments...));
}

template <class... Arguments>
auto last_of(Arguments... arguments) {
  return std::get<sizeof...(Arguments) - 1>(std::tuple(arguments...));
}

// A function that returns its code, and may make an event.
template <class... Arguments>
cl_int command(const char* name, cl_int (*function)(Arguments...), Arguments... arguments) {
  const void* const object = first_of(arguments...);
  if (const cl_int error = ledger.verdict(name, object)) return error;
  const cl_int code = function(arguments...);
  if constexpr (std::is_same_v<decltype(last_of(arguments...)), cl_event*>) {
    const cl_event* const event = last_of(arguments...);
    if (code == CL_SUCCESS && event != nullptr) ledger.made(*event, object);
  }
  return code;
}

// A function that returns an object or a mapping.
template <class Object, class... Arguments>
Object* command(const char* name, Object* (*function)(Arguments...), Arguments... arguments) {
  const void* const parent = std::is_same_v<Object, _cl_context>
                                 ? nullptr
                                 : static_cast<const void*>(first_of(arguments...));
  if (const cl_int error = ledger.verdict(name, parent)) {
    *last_of(arguments...) = error;
    return nullptr;
  }
  Object* const object = function(arguments...);
  if (object != nullptr) std::is_void_v<Object> ? ledger.count(1) : ledger.made(object, parent);
  return object;
}

template <auto function, int references, class Object>
cl_int counted(Object object) {
  ledger.count(references);
  return (real.*function)(object);
}

void wrap_commands(Api& table) {
#define FIRTH_WRAP(name) \
  table.name = [](auto... arguments) { return command(#name, real.name, arguments...); }
  FIRTH_WRAP(clBuildProgram);
  FIRTH_WRAP(clCreateBuffer);
  FIRTH_WRAP(clCreateCommandQueue);
  FIRTH_WRAP(clCreateContext);
  FIRTH_WRAP(clCreateKernel);
  FIRTH_WRAP(clCreateProgramWithBinary);
  FIRTH_WRAP(clCreateProgramWithSource);
  FIRTH_WRAP(clCreateSubBuffer);
  FIRTH_WRAP(clEnqueueBarrierWithWaitList);
  FIRTH_WRAP(clEnqueueCopyBuffer);
  FIRTH_WRAP(clEnqueueFillBuffer);
  FIRTH_WRAP(clEnqueueMapBuffer);
  FIRTH_WRAP(clEnqueueNDRangeKernel);
  FIRTH_WRAP(clFlush);
  FIRTH_WRAP(clGetCommandQueueInfo);
  FIRTH_WRAP(clGetContextInfo);
  FIRTH_WRAP(clGetDeviceIDs);
  FIRTH_WRAP(clGetDeviceInfo);
  FIRTH_WRAP(clGetEventInfo);
  FIRTH_WRAP(clGetEventProfilingInfo);
  FIRTH_WRAP(clGetKernelArgInfo);
  FIRTH_WRAP(clGetKernelInfo);
  FIRTH_WRAP(clGetKernelWorkGroupInfo);
  FIRTH_WRAP(clGetMemObjectInfo);
  FIRTH_WRAP(clGetPlatformInfo);
  FIRTH_WRAP(clGetProgramBuildInfo);
  FIRTH_WRAP(clGetProgramInfo);
  FIRTH_WRAP(clSetKernelArg);
#undef FIRTH_WRAP
}

void wrap_special_commands(Api& table) {
  table.clEnqueueReadBuffer = [](auto queue, auto buffer, auto blocking, auto offset, auto bytes,
                                 auto to, auto... rest) {
    const cl_int code = command("clEnqueueReadBuffer", real.clEnqueueReadBuffer, queue, buffer,
                                blocking, offset, bytes, to, rest...);
    if (code != CL_SUCCESS) std::memset(to, 0x5A, bytes);
    ledger.transferred(&FaultReport::downloaded_bytes, bytes);
    return code;
  };
  table.clEnqueueWriteBuffer = [](auto queue, auto buffer, auto blocking, auto offset, auto bytes,
                                  auto... rest) {
    ledger.transferred(&FaultReport::uploaded_bytes, bytes);
    return command("clEnqueueWriteBuffer", real.clEnqueueWriteBuffer, queue, buffer, blocking,
                   offset, bytes, rest...);
  };
  table.clWaitForEvents = [](cl_uint count, const cl_event* events) {
    const cl_int error = ledger.verdict("clWaitForEvents", events[0]);
    return error != CL_SUCCESS ? error : real.clWaitForEvents(count, events);
  };
  // These two are a caller's last resort, so they do their work even when they report a failure.
  table.clFinish = [](cl_command_queue queue) {
    const cl_int code = real.clFinish(queue);
    return code != CL_SUCCESS ? code : ledger.verdict("clFinish", queue);
  };
  table.clEnqueueUnmapMemObject = [](auto queue, auto... rest) {
    ledger.count(-1);
    const cl_int code = real.clEnqueueUnmapMemObject(queue, rest...);
    return code != CL_SUCCESS ? code : ledger.verdict("clEnqueueUnmapMemObject", queue);
  };
}

void wrap_references(Api& table) {
#define FIRTH_WRAP(kind)                                   \
  table.clRetain##kind = counted<&Api::clRetain##kind, 1>; \
  table.clRelease##kind = counted<&Api::clRelease##kind, -1>
  FIRTH_WRAP(CommandQueue);
  FIRTH_WRAP(Context);
  FIRTH_WRAP(Event);
  FIRTH_WRAP(Kernel);
  FIRTH_WRAP(MemObject);
  FIRTH_WRAP(Program);
#undef FIRTH_WRAP
}

// The driver's table, wrapped for as long as this lives.
class WrappedTable {
 public:
  explicit WrappedTable(const Device& device)
      : table_(const_cast<Api&>(opencl::table_of(device.native()))) {
#ifndef _WIN32  // There the table is our own.
    const auto start = reinterpret_cast<std::uintptr_t>(&table_);
    const std::uintptr_t within_page = start % static_cast<std::uintptr_t>(getpagesize());
    if (mprotect(reinterpret_cast<void*>(start - within_page), within_page + used_bytes,
                 PROT_READ | PROT_WRITE) != 0) {
      throw std::runtime_error("this driver's table of functions cannot be written");
    }
#endif
    std::memcpy(&own, &table_, used_bytes);
    put_store_in_front();
    wrap_commands(table_);
    wrap_special_commands(table_);
    wrap_references(table_);
  }
  WrappedTable(const WrappedTable&) = delete;
  WrappedTable& operator=(const WrappedTable&) = delete;
  ~WrappedTable() { std::memcpy(&table_, &own, used_bytes); }

 private:
  // A driver's table may end after OpenCL 1.2.
  static constexpr std::size_t used_bytes = offsetof(Api, clGetExtensionFunctionAddressForPlatform);

  Api& table_;
};

std::jthread watch_for_hang() {
  return std::jthread([](const std::stop_token& stop) {
    std::mutex mutex;
    std::unique_lock lock(mutex);
    std::condition_variable_any().wait_for(lock, stop, time_to_call_it_a_hang,
                                           [] { return false; });
    if (stop.stop_requested()) return;
    std::fprintf(stderr, "a hang, after a failure of '%s'\n", ledger.report().function.c_str());
    std::abort();
  });
}

}  // namespace

bool FaultReport::is_listing() const noexcept {
  return function.starts_with("clGetDevice") || function == "clGetPlatformInfo";
}

bool FaultReport::is_fatal() const noexcept {
  return hit() && !function.starts_with("clGet") && function != "clFinish" &&
         function != "clEnqueueUnmapMemObject" && function != "clCreateProgramWithBinary" &&
         function != "clBuildProgram";
}

std::ostream& operator<<(std::ostream& stream, const FaultReport& report) {
  return stream << report.function << " failed at call " << report.fault.call
                << (report.fault.span == Fault::Span::for_good ? ", for good" : ", once");
}

FaultyDriver::FaultyDriver(const Device& device) : device_(device) {}

FaultyDriver::~FaultyDriver() {
  store.clear(own);
}

FaultReport FaultyDriver::run(const Fault& fault, const std::function<void()>& work) const {
  ledger.start(fault);
  store.start();
  const WrappedTable table(device_);
  const std::jthread watch = watch_for_hang();
  work();
  return ledger.report();
}

FaultReport FaultyDriver::so_far() {
  return ledger.report();
}

std::size_t FaultyDriver::sweep(const std::function<void()>& work) const {
  std::size_t hits = 0;
  const auto trial = [&](const Fault& fault) {
    FaultReport report = run(fault, work);
    EXPECT_EQ(report.leaks, 0) << report;
    if (report.hit()) ++hits;
    return report;
  };
  trial(no_fault);  // It fills the caches, after which the calls are others.
  const std::size_t calls = trial(no_fault).calls;
  for (std::size_t call = 0; call < calls && !testing::Test::HasFailure(); ++call) {
    // While devices are listed there is no context to lose.
    if (!trial({.call = call}).is_listing()) trial({.call = call, .span = Fault::Span::for_good});
  }
  testing::Test::RecordProperty("faults", static_cast<int>(hits));
  return hits;
}

bool ends_in_device_error(const std::function<void()>& work) {
  try {
    work();
  } catch (const DeviceError&) {
    return true;
  } catch (const OutOfMemory&) {
    return true;
  }
  return false;
}

Device with_memory(const Device& device, std::uint64_t global_memory,
                   std::uint64_t max_allocation) {
  DeviceInfo info = device.info();
  info.global_memory = global_memory;
  info.max_allocation = max_allocation;
  return Device(std::make_shared<detail::DeviceState>(detail::DeviceState{info, device.native()}));
}

}  // namespace firth::test
