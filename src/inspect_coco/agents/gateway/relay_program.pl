# What relay_program.py does, with only the modules of a minimal Perl.
use strict;
use IO::Select;
use IO::Socket::INET;
use POSIX ();

my ($PIECE, $MAX_CALL) = (4 << 20, 64 << 20);
my $server = IO::Socket::INET->new(
  LocalAddr => "127.0.0.1", LocalPort => $ARGV[0], ReuseAddr => 1, Listen => 128
) or die "cannot listen: $!\n";
syswrite STDOUT, $server->sockport;
POSIX::_exit(0) if fork // die "cannot fork: $!\n";
POSIX::setsid();
open STDIN, "<", "/dev/null";
open STDOUT, ">", "/dev/null";
open STDERR, ">", "/dev/null";
$SIG{$_} = "IGNORE" for qw(HUP INT TERM PIPE);
$0 = "coco-relay";

my $watched = IO::Select->new($server);
my (%reading, %calls, @pieces, $waiter, $count);

sub drop {
  my $connection = shift;
  $watched->remove($connection);
  delete $reading{$connection};
  undef $waiter if $waiter && $waiter == $connection;
  close $connection;
}

while (1) {
  for my $connection ($watched->can_read) {
    if ($connection == $server) {
      my $client = $server->accept or next;
      binmode $client;
      $reading{$client} = "";
      $watched->add($client);
      next;
    }
    next unless $connection->opened;
    my $data = exists $reading{$connection} && \$reading{$connection};
    if (!$data || length $$data > $MAX_CALL || !sysread $connection, $$data, 1 << 20, length $$data) {
      drop($connection);
      next;
    }
    my $start = 4 + index $$data, "\r\n\r\n";
    my ($size) = substr($$data, 0, $start) =~ /\ncontent-length:\s*(\d+)/i;
    next if $start < 4 || length $$data < $start + $size;
    my $request = delete $reading{$connection};
    if (my ($name, $offset, $kind) = $request =~ /^RELAY (\S+) (\d+) (\w+)/) {
      POSIX::_exit(0) if $kind eq "quit";
      my $call = $calls{$name};
      if ($call && $call->[1] == $offset) {
        $call->[1] += length($request) - $start;
        print { $call->[0] } substr $request, $start;
      }
      close delete($calls{$name})->[0] if $call && $kind eq "last";
      ($waiter, my $old) = $kind eq "last" ? ($connection, $waiter) : ($waiter, $connection);
      drop($old) if $old;
      next;
    }
    $watched->remove($connection);
    my ($name, $total) = ("$$-" . ++$count, length $request);
    $calls{$name} = [$connection, 0];
    for (my $at = 0; $at < $total; $at += $PIECE) {
      push @pieces, "$name $at $total\n" . substr $request, $at, $PIECE;
    }
  }
  if ($waiter && @pieces) {
    print $waiter shift @pieces;
    drop($waiter);
  }
}
