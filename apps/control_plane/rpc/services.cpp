#include "rpc/services.hpp"

#include <control_plane.grpc.pb.h>
#include <fmt/format.h>
#include <google/protobuf/wire_format_lite.h>
#include <grpcpp/ext/proto_server_reflection_plugin.h>

#include <heddle/grpc.hpp>

#include "modules/refusal.hpp"

namespace control_plane::rpc {
namespace {

using google::protobuf::Empty;
using verb = kv_operation::verb;

constexpr std::size_t max_queries_in_flight = 64;

/// Redis clients can store any bytes, and one string that is not UTF-8 would make a whole reply unreadable.
std::string as_text(const std::string& bytes) {
  using wire = google::protobuf::internal::WireFormatLite;
  const bool is_text = wire::VerifyUtf8String(bytes.data(), static_cast<int>(bytes.size()), wire::SERIALIZE, "");
  return is_text ? bytes : fmt::format("{:?}", bytes);
}

v1::Count count_of(auto number) {
  v1::Count reply;
  reply.set_count(static_cast<std::int64_t>(number));
  return reply;
}

Empty beat(node_manager& nodes, const v1::Node& node) {
  nodes.beat(node.id());
  return {};
}

v1::NodeList list_nodes(node_manager& nodes, const Empty& /*request*/) {
  v1::NodeList reply;
  for (const std::string& id : nodes.list()) reply.add_ids(as_text(id));
  return reply;
}

v1::Task add_task(task_manager& tasks, v1::Task task) {
  task.set_id(tasks.add(task.description()));
  return task;
}

v1::TaskMatches query_tasks(task_manager& tasks, const v1::TaskQuery& query) {
  const task_matches matches = tasks.query(query.pattern());
  v1::TaskMatches reply;
  reply.set_count(matches.count);
  for (const task_record& found : matches.newest) {
    v1::Task& task = *reply.add_newest();
    task.set_id(found.id);
    task.set_description(as_text(found.description));
  }
  return reply;
}

heddle::task<kv_operation> apply(kv_store& values, verb action, const v1::Entry& entry) {
  kv_operation operation{.action = action, .key = entry.key(), .new_value = entry.value()};
  co_await values.apply({&operation, 1});
  switch (operation.failure) {
    case kv_operation::fault::not_an_integer:
      throw heddle::rpc_rejection{grpc::FAILED_PRECONDITION, "the value is not an integer"};
    case kv_operation::fault::overflow:
      throw heddle::rpc_rejection{grpc::OUT_OF_RANGE, "the increment would overflow"};
    case kv_operation::fault::none:
      break;
  }
  co_return operation;
}

void bind_keys(heddle::rpc_methods& methods, const heddle::loop_pool& network, kv_store& values) {
  methods.bind<&v1::Keys::Stub::Get>(network, [&values](v1::Entry entry) -> heddle::task<v1::Entry> {
    const kv_value found = (co_await apply(values, verb::get, entry)).found;
    if (!found) throw heddle::rpc_rejection{grpc::NOT_FOUND, "there is no such key"};
    entry.set_value(*found);
    co_return entry;
  });
  methods.bind<&v1::Keys::Stub::Set>(network, [&values](v1::Entry entry) -> heddle::task<Empty> {
    co_await apply(values, verb::set, entry);
    co_return Empty{};
  });
  const auto counting = [&values](verb action) {
    return [&values, action](v1::Entry entry) -> heddle::task<v1::Count> {
      co_return count_of((co_await apply(values, action, entry)).number);
    };
  };
  methods.bind<&v1::Keys::Stub::Delete>(network, counting(verb::erase));
  methods.bind<&v1::Keys::Stub::Increment>(network, counting(verb::increment));
}

v1::Count publish(publisher& channels, const v1::Notice& message) {
  return count_of(channels.publish(message.channel(), message.payload()));
}

heddle::task<> forward_notices(mailbox& inbox, heddle::rpc_writer<v1::Notice>& subscriber) {
  while (!inbox.overflowed()) {
    co_await inbox.ready();
    for (const notice& next : inbox.take()) {
      v1::Notice sent;
      sent.set_channel(next.content->channel);
      sent.set_payload(next.content->payload);
      sent.set_is_confirmation(next.what != notice::kind::message);
      if (!co_await subscriber.write(sent)) co_return;
    }
  }
  throw heddle::rpc_rejection{
      grpc::RESOURCE_EXHAUSTED,
      fmt::format("subscriber too slow: its unread messages passed the limit of {} bytes", mailbox::max_bytes)};
}

heddle::task<> subscribe(publisher& channels, v1::Subscription wanted, heddle::rpc_writer<v1::Notice>& subscriber) {
  if (wanted.channels().empty()) throw refusal{"name at least one channel"};
  const auto inbox = std::make_shared<mailbox>();
  channels.subscribe(inbox, {wanted.channels().begin(), wanted.channels().end()});
  co_await heddle::finally(forward_notices(*inbox, subscriber), [&] { channels.forget(inbox); });
}

}  // namespace

heddle::rpc_methods bind_services(cluster& modules) {
  grpc::reflection::InitProtoReflectionServerBuilderPlugin();

  heddle::rpc_methods methods;
  methods.expose<refusal>(grpc::INVALID_ARGUMENT);
  methods.bind<&v1::Nodes::Stub::Beat>(modules.nodes, beat);
  methods.bind<&v1::Nodes::Stub::List>(modules.nodes, list_nodes);
  methods.bind<&v1::Tasks::Stub::Add>(modules.tasks, add_task);
  methods.bind<&v1::Tasks::Stub::Query>(modules.tasks, query_tasks, {.max_in_flight = max_queries_in_flight});
  methods.bind<&v1::Channels::Stub::Publish>(modules.channels, publish);
  methods.bind<&v1::Channels::Stub::Subscribe>(modules.channels, subscribe, {.is_endless = true});
  bind_keys(methods, modules.network, modules.values);
  return methods;
}

}  // namespace control_plane::rpc
