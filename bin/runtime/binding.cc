// tfjs-node-gpu's binding, with what it lacks: graphs that become functions, lanes that run them side by side, tensor ids
// that are safe to reuse, and many deletions in one call. It is compiled with -fno-access-control, since the package
// keeps its context private.
#include <node_api.h>

#include <climits>
#include <cstdlib>
#include <cstring>
#include <map>
#include <string>
#include <vector>

#undef NAPI_MODULE
#define NAPI_MODULE(name, initialise)
#include "tfjs_backend.cc"
#include "tfjs_binding.cc"
#include "tensorflow/c/eager/c_api_experimental.h"

namespace sunto {
using namespace tfnodejs;

template <size_t count>
struct Arguments {
  napi_value values[count];
  Arguments(napi_env env, napi_callback_info info) {
    size_t size = count;
    napi_get_cb_info(env, info, &size, values, nullptr, nullptr);
  }
  napi_value operator[](size_t at) const { return values[at]; }
};

int64_t ToInteger(napi_env env, napi_value value) {
  int64_t number = 0;
  napi_get_value_int64(env, value, &number);
  return number;
}

std::string ToString(napi_env env, napi_value value) {
  std::string text;
  GetStringParam(env, value, text);
  return text;
}

std::vector<int64_t> ToIntegers(napi_env env, napi_value array) {
  std::vector<int64_t> numbers;
  ExtractArrayShape(env, array, &numbers);
  return numbers;
}

napi_value FromInteger(napi_env env, int64_t number) {
  napi_value value;
  napi_create_int64(env, number, &value);
  return value;
}

napi_value Get(napi_env env, napi_value object, const char *name) {
  napi_value value;
  napi_get_named_property(env, object, name, &value);
  return value;
}

// A copy, since a function may drop a tensor on a thread that must not touch JavaScript's memory.
TF_Tensor *CopyTensor(napi_env env, napi_value shape, napi_value dtype, napi_value values) {
  const auto sizes = ToIntegers(env, shape);
  const auto type = static_cast<TF_DataType>(ToInteger(env, dtype));
  size_t bytes = TF_DataTypeSize(type);
  for (int64_t size : sizes) bytes *= size;
  void *data = nullptr;
  if (napi_get_typedarray_info(env, values, nullptr, nullptr, &data, nullptr, nullptr) != napi_ok ||
      ToInteger(env, Get(env, values, "byteLength")) != bytes) {
    napi_throw_error(env, nullptr, "A tensor's values do not match its shape and type");
    return nullptr;
  }
  TF_Tensor *tensor = TF_AllocateTensor(type, sizes.data(), sizes.size(), bytes);
  if (bytes > 0) std::memcpy(TF_TensorData(tensor), data, bytes);
  return tensor;
}

// Ids are int32 and count up. This moves the counter to a run of free ones, from 0 again once they are used up.
void ReserveIds(TFJSBackend *backend, int32_t count) {
  int32_t &next = backend->next_tensor_id_;
  for (int32_t found = 0; found < count;) {
    if (next > INT32_MAX - count) next = found = 0;
    if (backend->tfe_handle_map_.count(next + found++)) {
      next += found;
      found = 0;
    }
  }
}

napi_value Upload(napi_env env, napi_callback_info info) {
  Arguments<3> args(env, info);
  TFJSBackend *backend = GetTFJSBackend(env);
  TF_AutoTensor tensor(CopyTensor(env, args[0], args[1], args[2]));
  if (!tensor.tensor) return nullptr;
  TF_AutoStatus status;
  TFE_TensorHandle *handle = TFE_NewTensorHandle(tensor.tensor, status.status);
  ENSURE_TF_OK_RETVAL(env, status, nullptr);
  // A GPU's kernels expect int32 in the host's memory.
  if (backend->is_gpu_device && TF_TensorType(tensor.tensor) != TF_INT32) {
    TFE_TensorHandle *hosted = handle;
    handle = TFE_TensorHandleCopyToDevice(hosted, backend->tfe_context_, backend->device_name.c_str(), status.status);
    TFE_DeleteTensorHandle(hosted);
    ENSURE_TF_OK_RETVAL(env, status, nullptr);
  }
  ReserveIds(backend, 1);
  return FromInteger(env, backend->InsertHandle(handle));
}

napi_value Execute(napi_env env, napi_callback_info info) {
  Arguments<4> args(env, info);
  TFJSBackend *backend = GetTFJSBackend(env);
  ReserveIds(backend, ToInteger(env, args[3]));
  return backend->ExecuteOp(env, args[0], args[1], args[2], args[3]);
}

napi_value DeleteTensors(napi_env env, napi_callback_info info) {
  Arguments<1> args(env, info);
  napi_value id;
  uint32_t count = 0;
  napi_get_array_length(env, args[0], &count);
  for (uint32_t at = 0; at < count && napi_get_element(env, args[0], at, &id) == napi_ok; at++) {
    GetTFJSBackend(env)->DeleteTensor(env, id);
  }
  return nullptr;
}

napi_value SetNextId(napi_env env, napi_callback_info info) {
  GetTFJSBackend(env)->next_tensor_id_ = ToInteger(env, Arguments<1>(env, info)[0]);
  return nullptr;
}

// The graph that is being traced. JavaScript knows a value by its place in `values`.
thread_local struct {
  TF_Graph *graph = nullptr;
  std::vector<TF_Output> values;
  TF_Operation *last = nullptr;
  int nodes = 0;
} trace;

napi_value ClearGraph(napi_env, napi_callback_info) {
  if (trace.graph) TF_DeleteGraph(trace.graph);
  trace = {};
  return nullptr;
}

TF_OperationDescription *StartNode(const char *op) {
  if (!trace.graph) trace.graph = TF_NewGraph();
  return TF_NewOperation(trace.graph, op, ("n" + std::to_string(trace.nodes++)).c_str());
}

std::vector<TF_Output> FindValues(napi_env env, napi_value ids) {
  std::vector<TF_Output> found;
  for (int64_t id : ToIntegers(env, ids)) found.push_back(trace.values.at(id));
  return found;
}

// Each output as { id, dtype, shape }, with -1 for an open size.
napi_value DescribeOutputs(napi_env env, TF_Operation *node) {
  TF_AutoStatus status;
  napi_value outputs;
  napi_create_array(env, &outputs);
  for (int at = 0; at < TF_OperationNumOutputs(node); at++) {
    const TF_Output value = {node, at};
    const int rank = TF_GraphGetTensorNumDims(trace.graph, value, status.status);
    if (rank < 0) {
      NAPI_THROW_ERROR(env, "The rank of %s's result is not known while tracing", TF_OperationOpType(node));
      return nullptr;
    }
    std::vector<int64_t> sizes(rank);
    TF_GraphGetTensorShape(trace.graph, value, sizes.data(), rank, status.status);
    napi_value output, shape;
    napi_create_array(env, &shape);
    for (int axis = 0; axis < rank; axis++) napi_set_element(env, shape, axis, FromInteger(env, sizes[axis]));
    napi_create_object(env, &output);
    napi_set_named_property(env, output, "id", FromInteger(env, trace.values.size()));
    napi_set_named_property(env, output, "shape", shape);
    napi_set_named_property(env, output, "dtype", FromInteger(env, TF_OperationOutputType(value)));
    napi_set_element(env, outputs, at, output);
    trace.values.push_back(value);
  }
  return outputs;
}

napi_value AddConstant(napi_env env, napi_callback_info info) {
  Arguments<3> args(env, info);
  TF_AutoTensor tensor(CopyTensor(env, args[0], args[1], args[2]));
  if (!tensor.tensor) return nullptr;
  TF_AutoStatus status;
  TF_OperationDescription *description = StartNode("Const");
  TF_SetAttrType(description, "dtype", TF_TensorType(tensor.tensor));
  TF_SetAttrTensor(description, "value", tensor.tensor, status.status);
  TF_Operation *node = TF_FinishOperation(description, status.status);
  ENSURE_TF_OK_RETVAL(env, status, nullptr);
  return DescribeOutputs(env, node);
}

// Takes an op, its attributes, its inputs, and the shape of its first result where TensorFlow cannot infer that.
napi_value AddNode(napi_env env, napi_callback_info info) {
  Arguments<4> args(env, info);
  const std::string op = ToString(env, args[0]);
  TF_OperationDescription *description = StartNode(op.c_str());
  size_t listed = 0;
  uint32_t count = 0;
  napi_get_array_length(env, args[1], &count);
  for (uint32_t at = 0; at < count; at++) {
    napi_value attribute;
    napi_get_element(env, args[1], at, &attribute);
    const std::string name = ToString(env, Get(env, attribute, "name"));
    const napi_value value = Get(env, attribute, "value");
    const int64_t kind = ToInteger(env, Get(env, attribute, "type"));
    if (name == "N") listed = ToInteger(env, value);
    if (kind == TF_ATTR_INT) TF_SetAttrInt(description, name.c_str(), ToInteger(env, value));
    if (kind == TF_ATTR_TYPE) TF_SetAttrType(description, name.c_str(), static_cast<TF_DataType>(ToInteger(env, value)));
    if (kind == TF_ATTR_BOOL) {
      bool flag = false;
      napi_get_value_bool(env, value, &flag);
      TF_SetAttrBool(description, name.c_str(), flag);
    }
    if (kind == TF_ATTR_STRING) {
      const std::string text = ToString(env, value);
      TF_SetAttrString(description, name.c_str(), text.data(), text.size());
    }
    if (kind == TF_ATTR_SHAPE) {
      const auto sizes = ToIntegers(env, value);
      TF_SetAttrShape(description, name.c_str(), sizes.data(), sizes.size());
    }
  }
  // An op with the attribute N takes so many inputs as one list.
  const auto inputs = FindValues(env, args[2]);
  if (listed > 0) TF_AddInputList(description, inputs.data(), listed);
  for (size_t at = listed; at < inputs.size(); at++) TF_AddInput(description, inputs[at]);
  // Ops run in the order of the program. Any other could read a variable too late, or fill the memory too early.
  const bool ordered = op != "Placeholder";
  if (ordered && trace.last) TF_AddControlInput(description, trace.last);

  TF_AutoStatus status;
  TF_Operation *node = TF_FinishOperation(description, status.status);
  ENSURE_TF_OK_RETVAL(env, status, nullptr);
  if (ordered) trace.last = node;
  bool shaped = false;
  napi_is_array(env, args[3], &shaped);
  if (shaped) {
    const auto sizes = ToIntegers(env, args[3]);
    TF_GraphSetTensorShape(trace.graph, {node, 0}, sizes.data(), sizes.size(), status.status);
    ENSURE_TF_OK_RETVAL(env, status, nullptr);
  }
  return DescribeOutputs(env, node);
}

thread_local std::map<std::string, TF_Function *> functions;

// Takes a name, and the graph's inputs and outputs. `execute` then runs the function by that name.
napi_value DefineFunction(napi_env env, napi_callback_info info) {
  Arguments<3> args(env, info);
  const std::string name = ToString(env, args[0]);
  const auto inputs = FindValues(env, args[1]), outputs = FindValues(env, args[2]);
  TF_AutoStatus status;
  TF_Function *function = TF_GraphToFunctionWithControlOutputs(
      trace.graph, name.c_str(), false, -1, nullptr, inputs.size(), inputs.data(), outputs.size(), outputs.data(),
      nullptr, trace.last ? 1 : 0, &trace.last, nullptr, nullptr, nullptr, status.status);
  ENSURE_TF_OK_RETVAL(env, status, nullptr);
  TFE_ContextAddFunction(GetTFJSBackend(env)->tfe_context_, function, status.status);
  ENSURE_TF_OK_RETVAL(env, status, nullptr);
  functions[name] = function;
  return nullptr;
}

// A lane is a context on the CPU, with threads of its own and a queue of calls.
thread_local std::vector<TFE_Context *> lanes;

// Takes its number of threads, up to 127, and gives its own number.
napi_value OpenLane(napi_env env, napi_callback_info info) {
  const char threads = ToInteger(env, Arguments<1>(env, info)[0]);
  // A ConfigProto, whose fields 2 and 5 are the threads within an op and between ops.
  const char config[] = {2 << 3, threads, 5 << 3, 1};
  TF_AutoStatus status;
  TFE_ContextOptions *options = TFE_NewContextOptions();
  TFE_ContextOptionsSetConfig(options, config, sizeof config, status.status);
  TFE_ContextOptionsSetAsync(options, true);
  TFE_Context *context = TFE_NewContext(options, status.status);
  TFE_DeleteContextOptions(options);
  ENSURE_TF_OK_RETVAL(env, status, nullptr);
  lanes.push_back(context);
  return FromInteger(env, lanes.size() - 1);
}

// Takes a lane, a function, its inputs and its number of results. It gives their ids at once, and whatever uses one waits for it.
napi_value Enqueue(napi_env env, napi_callback_info info) {
  Arguments<4> args(env, info);
  TFJSBackend *backend = GetTFJSBackend(env);
  TFE_Context *lane = lanes.at(ToInteger(env, args[0]));
  const std::string name = ToString(env, args[1]);
  TF_AutoStatus status;
  if (!TFE_ContextHasFunction(lane, name.c_str())) TFE_ContextAddFunction(lane, functions.at(name), status.status);
  ENSURE_TF_OK_RETVAL(env, status, nullptr);
  TFE_AutoOp call(TFE_NewOp(lane, name.c_str(), status.status));
  ENSURE_TF_OK_RETVAL(env, status, nullptr);
  for (int64_t id : ToIntegers(env, args[2])) {
    const auto input = backend->tfe_handle_map_.find(id);
    if (input == backend->tfe_handle_map_.end()) {
      napi_throw_error(env, nullptr, "A function's input has been released");
      return nullptr;
    }
    TFE_OpAddInput(call.op, input->second, status.status);
    ENSURE_TF_OK_RETVAL(env, status, nullptr);
  }
  int count = ToInteger(env, args[3]);
  std::vector<TFE_TensorHandle *> results(count);
  TFE_Execute(call.op, results.data(), &count, status.status);
  ENSURE_TF_OK_RETVAL(env, status, nullptr);
  ReserveIds(backend, count);
  napi_value ids;
  napi_create_array(env, &ids);
  for (int at = 0; at < count; at++) napi_set_element(env, ids, at, FromInteger(env, backend->InsertHandle(results[at])));
  return ids;
}

// Waits until all lanes are idle, and throws the first failure among their calls.
napi_value AwaitLanes(napi_env env, napi_callback_info) {
  TF_AutoStatus first, later;
  for (TFE_Context *lane : lanes) {
    TFE_Executor *queue = TFE_ContextGetExecutorForThread(lane);
    TFE_ExecutorWaitForAllPendingNodes(queue, (TF_GetCode(first.status) == TF_OK ? first : later).status);
    TFE_ExecutorClearError(queue);
    TFE_DeleteExecutor(queue);
  }
  ENSURE_TF_OK_RETVAL(env, first, nullptr);
  return nullptr;
}

}  // namespace sunto

NAPI_MODULE_INIT() {
  const std::pair<const char *, napi_callback> methods[] = {
      {"upload", sunto::Upload},
      {"execute", sunto::Execute},
      {"deleteTensors", sunto::DeleteTensors},
      {"setNextId", sunto::SetNextId},
      {"addConstant", sunto::AddConstant},
      {"addNode", sunto::AddNode},
      {"defineFunction", sunto::DefineFunction},
      {"clearGraph", sunto::ClearGraph},
      {"openLane", sunto::OpenLane},
      {"enqueue", sunto::Enqueue},
      {"awaitLanes", sunto::AwaitLanes},
  };
  // Without it, all contexts share the first one's threads.
  setenv("TF_OVERRIDE_GLOBAL_THREADPOOL", "true", true);
  tfnodejs::InitTFNodeJSBinding(env, exports);
  for (const auto &[name, method] : methods) {
    napi_value function;
    napi_create_function(env, name, NAPI_AUTO_LENGTH, method, nullptr, &function);
    napi_set_named_property(env, exports, name, function);
  }
  return exports;
}
