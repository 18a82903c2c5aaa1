// A device "cuda" for a CPU build of torch. Its memory is the host's and its kernels are the CPU's,
// but its tensors are CUDA tensors to torch: they mix with no others, and take CUDA's autocast.
#include <ATen/ATen.h>
#include <ATen/EmptyTensor.h>
#include <ATen/NativeFunctions.h>
#include <ATen/detail/CUDAHooksInterface.h>
#include <ATen/native/CPUFallback.h>
#include <c10/core/impl/DeviceGuardImplInterface.h>
#include <torch/library.h>

namespace at {
namespace {

const Device kCard(kCUDA, 0);

struct Guard final : c10::impl::NoOpDeviceGuardImpl<kCUDA> {
  Device exchangeDevice(Device) const override { return kCard; }
  Device getDevice() const override { return kCard; }
  Stream getStream(Device) const noexcept override { return Stream(Stream::DEFAULT, kCard); }
  Stream getDefaultStream(Device) const override { return getStream(kCard); }
  Stream exchangeStream(Stream) const noexcept override { return getStream(kCard); }
  void record(void**, const Stream&, DeviceIndex, c10::EventFlag) const override {}
  void block(void*, const Stream&) const override {}
};
C10_REGISTER_GUARD_IMPL(CUDA, Guard);

struct Memory final : Allocator {
  DataPtr allocate(size_t bytes) override {
    void* data = bytes ? std::aligned_alloc(64, (bytes + 63) / 64 * 64) : nullptr;
    return {data, data, std::free, kCard};
  }
  void copy_data(void* to, const void* from, size_t bytes) const override {
    default_copy_data(to, from, bytes);
  }
} memory;
REGISTER_ALLOCATOR(kCUDA, &memory)

struct CUDAHooks final : CUDAHooksInterface {
  CUDAHooks(CUDAHooksArgs) {}
  void init() const override {}
  bool isBuilt() const override { return true; }
  bool isAvailable() const override { return true; }
  bool hasCUDA() const override { return true; }
  bool hasPrimaryContext(DeviceIndex) const override { return true; }
  DeviceIndex current_device() const override { return 0; }
  DeviceIndex deviceCount() const override { return 1; }
  DeviceIndex getCurrentDevice() const override { return 0; }
};
REGISTER_CUDA_HOOKS(CUDAHooks);

Tensor on_host(const Tensor& t) {
  if (!t.is_cuda()) return t;
  auto alias = from_blob(t.data_ptr(), t.sizes(), t.strides(), t.options().device(kCPU));
  alias._set_conj(t.is_conj());
  alias._set_neg(t.is_neg());
  return alias;
}

Tensor make(IntArrayRef size, std::optional<ScalarType> dtype, std::optional<Layout>,
            std::optional<Device>, std::optional<bool>, std::optional<MemoryFormat> format) {
  return detail::empty_generic(
      size, &memory, DispatchKeySet(DispatchKey::CUDA), dtype_or_default(dtype), format);
}

Tensor make_strided(IntArrayRef size, IntArrayRef stride, std::optional<ScalarType> dtype,
                    std::optional<Layout>, std::optional<Device>, std::optional<bool>) {
  return detail::empty_strided_generic(
      size, stride, &memory, DispatchKeySet(DispatchKey::CUDA), dtype_or_default(dtype));
}

Tensor& copy(Tensor& to, const Tensor& from, bool) {
  on_host(to).copy_(on_host(from));
  return to;
}

Tensor copy_and_resize(const Tensor& from, const Tensor& to) {
  if (to.sizes() != from.sizes()) to.resize_(from.sizes());
  return on_host(to).copy_(on_host(from)), to;
}

void on_the_cpu(const c10::OperatorHandle& op, torch::jit::Stack* stack) {
  for (auto& argument : torch::jit::last(stack, op.schema().arguments().size())) {
    std::vector<Tensor> tensors;
    if (argument.isTensor()) tensors = {argument.toTensor()};
    if (argument.isTensorList()) tensors = argument.toTensorVector();
    for (auto& each : tensors)
      TORCH_CHECK(!each.defined() || each.is_cuda() || each.dim() == 0,
                  "Expected all tensors to be on the same device, in ", op.schema().name());
  }
  native::cpu_fallback(op, stack);
}

Tensor softmax(const Tensor& x, int64_t dim, bool widens) {
  return at::_softmax(widens ? x.cpu().to(kFloat) : x.cpu(), dim, false).to(kCard);
}

Tensor log_softmax(const Tensor& x, int64_t dim, bool widens) {
  return at::_log_softmax(widens ? x.cpu().to(kFloat) : x.cpu(), dim, false).to(kCard);
}

// What Inductor does to the outputs of a CUDA graph when it runs that graph again.
TORCH_LIBRARY(simulated, m) {
  m.def("overwrite", [](const Tensor& t) {
    t.unsafeGetTensorImpl()->release_storage_and_set_meta_custom_data_ptr_error_msg_(
        "Error: accessing tensor output of CUDAGraphs that has been overwritten by a later run");
  });
}

TORCH_LIBRARY_IMPL(_, CUDA, m) {
  m.fallback(torch::CppFunction::makeFromBoxedFunction<&on_the_cpu>());
}

TORCH_LIBRARY_IMPL(aten, CUDA, m) {
  m.impl("empty.memory_format", make);
  m.impl("empty_strided", make_strided);
  m.impl("copy_", copy);
  m.impl("_copy_from_and_resize", copy_and_resize);
  m.impl("_softmax", softmax);
  m.impl("_log_softmax", log_softmax);
  m.impl("resize_", native::resize_);
  m.impl("as_strided", native::as_strided_tensorimpl);
  m.impl("view", native::view);
  m.impl("unfold", native::unfold);
  m.impl("_reshape_alias", native::_reshape_alias);
  m.impl("view_as_real", native::view_as_real);
  m.impl("view_as_complex", native::view_as_complex);
  m.impl("is_set_to", native::is_set_to);
  m.impl("set_.source_Storage", static_cast<Tensor& (*)(Tensor&, Storage)>(native::set_));
  m.impl("set_.source_Tensor", native::set_tensor_);
  m.impl("set_.source_Storage_storage_offset", native::set_storage_cpu_);
  for (auto name : {"convolution", "convolution_backward"})
    m.impl(name, torch::CppFunction::makeFromBoxedFunction<&on_the_cpu>());
}

}  // namespace
}  // namespace at
