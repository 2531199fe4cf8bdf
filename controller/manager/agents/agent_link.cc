#include "manager/agents/agent_link.h"

#include <sys/epoll.h>

#include <algorithm>
#include <cerrno>

namespace shunter::manager {
namespace {

using agent::Clock;
using api::Contact;

constexpr Duration kFirstRedial{50};
constexpr int kMaxDoublings = 6;
// The answer, then the trainer's exit and the death of its last process, with room to spare. More is a flood.
constexpr int kReportsForEachCall = 8;

}  // namespace

void AgentLink::Dial() {
  dialled_ = Clock::now();
  due_ = dialled_ + timeout_;
  awaits_answer_ = true;
  const auto endpoint = agent::EndpointAt(target_.address);
  if (!endpoint) return Drop(Contact::kUnreachable);
  socket_ = agent::OpenSocket(*endpoint);
  agent::TuneConnection(socket_.get());
  epoll_event event{.events = EPOLLOUT, .data = {.ptr = this}};
  const bool dialling = (connect(socket_.get(), endpoint->get(), endpoint->size) == 0 || errno == EINPROGRESS) &&
                        epoll_ctl(epoll_, EPOLL_CTL_ADD, socket_.get(), &event) == 0;
  if (!dialling) Drop(Contact::kUnreachable);
}

void AgentLink::Drop(Contact contact) {
  // A child that is about to exec may still share the socket, so closing it would not end its events.
  epoll_ctl(epoll_, EPOLL_CTL_DEL, socket_.get(), nullptr);
  socket_ = agent::Descriptor();
  session_.reset();
  awaits_answer_ = false;
  if (Clock::now() - dialled_ >= timeout_) failures_ = 0;
  due_ = Clock::now() + kFirstRedial * (1 << std::min(failures_++, kMaxDoublings));
  if (std::exchange(contact_, contact) != contact) has_news_ = true;
}

void AgentLink::Ask(const channel::Call& call) {
  if (!std::exchange(awaits_answer_, true)) due_ = Clock::now() + timeout_;
  reports_allowed_ = std::min(reports_allowed_, kReportsForEachCall) + kReportsForEachCall;
  if (!agent::SendNow(socket_.get(), session_->Seal(channel::Encode(call)))) Drop(Contact::kUnreachable);
}

void AgentLink::Send(const channel::Call& call) {
  standing_call_ = call;
  tell_next_report_ = true;
  if (!socket_.valid()) return Dial();
  if (session_ && session_->greeted()) Ask(call);
}

void AgentLink::OnDue() {
  if (!socket_.valid()) return Dial();
  if (!awaits_answer_) return Ask({});
  // A kernel that takes a new connection is alive and in reach, so then the silence is the agent's own.
  Drop(session_ && !session_->greeted() ? Contact::kMute : Contact::kUnreachable);
}

void AgentLink::OnSocketEvent() {
  if (!socket_.valid()) return;
  if (!session_) {
    session_.emplace(channel::Side::kOperator, target_.key, target_.pod_uid, agent::RandomNonce());
    epoll_event event{.events = EPOLLIN, .data = {.ptr = this}};
    const bool greeted = agent::SendNow(socket_.get(), session_->greeting()) &&
                         epoll_ctl(epoll_, EPOLL_CTL_MOD, socket_.get(), &event) == 0;
    if (!greeted) Drop(Contact::kUnreachable);
    return;
  }
  const bool was_greeted = session_->greeted();
  const auto bytes = agent::ReceiveNow(socket_.get());
  const auto messages = bytes ? session_->Receive(*bytes) : std::nullopt;
  if (!messages || !std::ranges::all_of(*messages, [this](const std::string& message) { return Hear(message); })) {
    return Drop(Contact::kUnreachable);
  }
  if (!was_greeted && session_->greeted()) Ask(standing_call_);
}

bool AgentLink::Hear(std::string_view message) {
  auto report = channel::DecodeReport(message);
  if (!report || reports_allowed_-- <= 0) return false;
  // On a whole second, so that many links are served in one wake-up.
  if (std::exchange(awaits_answer_, false)) due_ = std::chrono::ceil<Seconds>(Clock::now() + timeout_);
  const bool changed = contact_ != Contact::kAnswers || !report_ || DifferInState(*report_, *report) ||
                       report_->progress != report->progress;
  if (!std::exchange(tell_next_report_, false) && !changed) return true;
  contact_ = Contact::kAnswers;
  report_ = std::move(report);
  received_ = kube::Clock::now();
  has_news_ = true;
  return true;
}

std::optional<AgentChannel::News> AgentLink::TakeNews() {
  if (!std::exchange(has_news_, false)) return std::nullopt;
  return AgentChannel::News{target_.job, target_.pod_uid, contact_, report_, received_};
}

}  // namespace shunter::manager
