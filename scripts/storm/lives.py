"""The faults that change an agent's name or session. Each gives the evidence that it struck, or nothing."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from orders import QUIT
from plan import MACHINES, Peer
from strike import STRIKE_SECONDS, Evidence, Strike


class Lives(Strike):
    def rename(self) -> Evidence:
        """Gives agents new aliases, while mail to the old ones is on its way."""
        stage, victims = self._stage, self._on_each_machine(2, namesakes=False)
        self._release()
        for peer in victims:
            self._rename(peer, stage.fresh(f"{peer.name}."))
        return {"renamed": len(victims)} if victims and not stage.unlisted(victims) else None

    def swap_names(self) -> Evidence:
        """Has two namesakes of one broker exchange their aliases, before the responses to their mail are sent."""
        stage, namesakes = self._stage, [peer for peer in self._running() if peer.is_namesake]
        pairs = [
            (one, two) for one in namesakes for two in namesakes if one.broker == two.broker and one.name < two.name
        ]
        victims = [peer for pair in pairs for peer in pair]
        with self._withholding(victims):
            for one, two in pairs:
                first, second = stage.directory.alias_of(one), stage.directory.alias_of(two)
                self._rename(one, stage.fresh(f"{one.name}."))
                self._rename(two, first)
                self._rename(one, second)
            self._release()
        return {"renamed": len(victims)} if victims and not stage.unlisted(victims) else None

    def restart(self) -> Evidence:
        """Kills agents in the middle of a send, and starts new sessions under their aliases."""
        victims = self._on_each_machine(1, namesakes=False) + self._on_each_machine(1, namesakes=True)
        with self._withholding(victims):
            self._end(victims, is_mid_send=True)
            probes = {self._stage.write_to(peer) for peer in victims}
            for peer in victims:
                self._new_session(peer)
                self._stage.start(peer)
        unrecorded = sum(event["is_mid_send"] for event in self._incidents("quit"))
        return {"restarted": len(victims), "unrecorded": unrecorded} if self._are_shown(probes) else None

    def take_over(self) -> Evidence:
        """Kills agents. New ones make asks under names of their own, and then rename themselves to the ended ones'."""
        stage = self._stage
        victims = self._on_each_machine(1, namesakes=False)
        self._end(victims, is_mid_send=True)
        awaited = {stage.write_to(peer) for peer in victims}
        for peer in victims:
            self._new_session(peer)
            newcomer = stage.fresh(f"{peer.name}.")
            stage.journal.log("called", agent=peer.name, alias=newcomer)
            stage.run_as(peer, "register", "--alias", newcomer)
            # One of these is on the other machine, which so comes to know the newcomer as another agent.
            colleagues = [other for other in stage.plan.peers if other.project == peer.project and other not in victims]
            for machine in MACHINES:
                holders = self._pick(1, [other for other in colleagues if other.machine == machine])
                awaited.update(self._ask(peer, holder) for holder in holders)
            stage.run_as(peer, "rename", stage.directory.alias_of(peer))
            stage.start(peer)
        return {"taken": len(victims)} if self._are_shown(awaited) else None

    def sweep(self) -> Evidence:
        """Kills agents and sweeps them off the list. Mail and responses go to them, and then new sessions start."""
        stage = self._stage
        # A swept namesake's alias would mean an agent of another broker.
        victims = self._on_each_machine(1, namesakes=False)
        self._end(victims, is_mid_send=False)
        for peer in victims:
            stage.journal.log("sweeping", agent=peer.name, alias=stage.directory.alias_of(peer))
        swept = sum(stage.sessions[peer.name] in stage.sweep(peer) for peer in victims)
        self._release()
        probes = {stage.write_to(peer) for peer in victims}
        self._pause(min(self._outage, 3))
        for peer in victims:
            self._new_session(peer)
            stage.start(peer)
        return {"swept": swept} if self._are_shown(probes) and swept else None

    def _on_each_machine(self, most: int, *, namesakes: bool) -> list[Peer]:
        peers = [peer for peer in self._running() if peer.is_namesake == namesakes]
        groups = [[peer for peer in peers if peer.machine == machine] for machine in MACHINES]
        return [peer for group in groups for peer in self._pick(most, group)]

    @contextmanager
    def _withholding(self, peers: list[Peer]) -> Iterator[None]:
        """Keeps the namesakes' aliases out of use until the other machine has heard what they mean now."""
        stage = self._stage
        with ExitStack() as locks:
            for peer in peers:
                locks.enter_context(stage.directory.withholding(peer))
            yield
            stage.wait(lambda: all(map(stage.is_reported, peers)), STRIKE_SECONDS)
            stage.journal.log("roster", stale=[peer.name for peer in peers if not stage.is_reported(peer)])

    def _rename(self, peer: Peer, alias: str) -> None:
        self._stage.run_as(peer, "rename", alias)
        self._stage.publish(peer, alias)

    def _end(self, victims: list[Peer], *, is_mid_send: bool) -> None:
        """Ends agents, and waits until c2c has seen that. It releases the round's mail if they are to die sending."""
        stage = self._stage
        for peer in victims:
            stage.absent.add(peer.name)
            stage.joined.discard(peer.name)
            stage.agents[peer.name].send_signal(QUIT)
        if is_mid_send:
            self._release()
        stage.wait(lambda: all(stage.agents[peer.name].poll() is not None for peer in victims), STRIKE_SECONDS)
        names = [peer.name for peer in victims]
        if not stage.wait(lambda: stage.unlisted(victims) == names, STRIKE_SECONDS):
            raise RuntimeError(f"{names} have died, but c2c takes only {stage.unlisted(victims)} for dead")

    def _new_session(self, peer: Peer) -> None:
        self._stage.sessions[peer.name] = self._stage.fresh(f"{peer.name}-session")

    def _ask(self, asker: Peer, holder: Peer) -> tuple[str, str]:
        """Opens an ask, and gives the entry that the ledger will have for its answer."""
        stage, token = self._stage, self._stage.fresh("greeting")
        body = f"ask:{token} by {asker.name} due 0"
        with stage.directory.address(holder, asker) as address:
            message = stage.run_as(asker, "ask", address, body, "--key", token)["message_id"]
        stage.journal.log("confirmed", token=token, body=body, id=message, writer=asker.name, to=[holder.name])
        return asker.name, f"answer:re-{token}"

    def _are_shown(self, mail: set[tuple[str, str]]) -> bool:
        return self._stage.wait(lambda: mail <= self._stage.ledger.shown, STRIKE_SECONDS)
