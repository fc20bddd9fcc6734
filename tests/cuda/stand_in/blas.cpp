// cuBLAS. The back end finds this first, since it loads the driver's symbols globally.

#include <cublas_v2.h>

#include "cuda/stand_in/stand_in.hpp"

// NOLINTBEGIN(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)

struct cublasContext {
  CUstream stream = nullptr;
  std::uint64_t workspace = 0;
};

using namespace orrery::stand_in;

namespace {

// A batch of column-major matrices, as the documentation of cublas<t>gemm describes them.
template <class T>
class Matrices {
 public:
  Matrices(const void* address, cublasOperation_t op, long rows, long columns, long leading, long stride,
           long batch)
      : row_step_(op == CUBLAS_OP_N ? 1 : leading),
        column_step_(op == CUBLAS_OP_N ? leading : 1),
        stride_(stride) {
    require(leading >= (op == CUBLAS_OP_N ? rows : columns),
            "a leading dimension must cover a stored column");
    require(reinterpret_cast<std::uint64_t>(address) % sizeof(T) == 0, "a matrix must be aligned");
    const long last = (batch - 1) * stride + (rows - 1) * row_step_ + (columns - 1) * column_step_;
    data_ = static_cast<T*>(host_view(reinterpret_cast<std::uint64_t>(address), (last + 1) * sizeof(T)));
  }

  T& operator()(long item, long row, long column) const {
    return data_[item * stride_ + row * row_step_ + column * column_step_];
  }

 private:
  T* data_;
  long row_step_, column_step_, stride_;
};

}  // namespace

cublasStatus_t cublasCreate(cublasHandle_t* handle) {
  require_context();
  *handle = new cublasContext;
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSetStream(cublasHandle_t handle, cudaStream_t stream) {
  *handle = {stream, 0};
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSetWorkspace(cublasHandle_t handle, void* workspace, std::size_t bytes) {
  handle->workspace = reinterpret_cast<std::uint64_t>(workspace);
  host_view(handle->workspace, bytes);
  return handle->workspace % 256 == 0 ? CUBLAS_STATUS_SUCCESS : CUBLAS_STATUS_INVALID_VALUE;
}

cublasStatus_t cublasGemmStridedBatchedEx(cublasHandle_t handle, cublasOperation_t op_a,
                                          cublasOperation_t op_b, int m, int n, int k, const void* alpha,
                                          const void* a, cudaDataType a_type, int lda, long long stride_a,
                                          const void* b, cudaDataType b_type, int ldb, long long stride_b,
                                          const void* beta, void* c, cudaDataType c_type, int ldc,
                                          long long stride_c, int batch, cublasComputeType_t compute,
                                          cublasGemmAlgo_t /*algorithm*/) {
  const bool doubles = compute == CUBLAS_COMPUTE_64F;
  if (a_type != (doubles ? CUDA_R_64F : CUDA_R_32F) || b_type != a_type || c_type != a_type)
    return CUBLAS_STATUS_NOT_SUPPORTED;
  if (m < 1 || n < 1 || k < 1 || batch < 1 || stride_a < 0 || stride_b < 0)
    return CUBLAS_STATUS_INVALID_VALUE;
  require(batch == 1 || stride_c >= long{ldc} * n, "the results of a batch must not overlap");
  require(handle->workspace != 0, "without a workspace, cuBLAS allocates inside a graph");
  stand_in_meters.launches += is_capturing(handle->stream) ? 0 : 1;
  ++stand_in_meters.products;
  stand_in_meters.tf32_products += compute == CUBLAS_COMPUTE_32F_FAST_TF32 ? 1 : 0;

  // Two kernels that talk through the workspace, as a product that splits its inner axis does.
  const auto owner = [workspace = handle->workspace] {
    return static_cast<long*>(host_view(workspace, sizeof(long)));
  };
  const long ticket = stand_in_meters.products;
  enqueue(handle->stream, [=] { *owner() = ticket; });
  const auto queue_product = [&]<class T>(T scale, T kept) {
    enqueue(handle->stream, [=] {
      require(*owner() == ticket, "products that may overlap must not share a workspace");
      const Matrices<T> left(a, op_a, m, k, lda, stride_a, batch);
      const Matrices<T> right(b, op_b, k, n, ldb, stride_b, batch);
      const Matrices<T> result(c, CUBLAS_OP_N, m, n, ldc, stride_c, batch);
      for (long item = 0; item < batch && !is_dry_run(); ++item) {
        for (long j = 0; j < n; ++j) {
          for (long i = 0; i < m; ++i) {
            double total = 0;
            for (long l = 0; l < k; ++l) total += left(item, i, l) * right(item, l, j);
            result(item, i, j) = scale * static_cast<T>(total) + (kept == 0 ? 0 : kept * result(item, i, j));
          }
        }
      }
    });
  };
  if (doubles) {
    queue_product(*static_cast<const double*>(alpha), *static_cast<const double*>(beta));
  } else {
    queue_product(*static_cast<const float*>(alpha), *static_cast<const float*>(beta));
  }
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasGemmEx(cublasHandle_t handle, cublasOperation_t op_a, cublasOperation_t op_b, int m,
                            int n, int k, const void* alpha, const void* a, cudaDataType a_type, int lda,
                            const void* b, cudaDataType b_type, int ldb, const void* beta, void* c,
                            cudaDataType c_type, int ldc, cublasComputeType_t compute,
                            cublasGemmAlgo_t algorithm) {
  return cublasGemmStridedBatchedEx(handle, op_a, op_b, m, n, k, alpha, a, a_type, lda, 0, b, b_type, ldb, 0,
                                    beta, c, c_type, ldc, 0, 1, compute, algorithm);
}

// NOLINTEND(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)
