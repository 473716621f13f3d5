# shellcheck shell=bash
# A listing keeps no copy of its directory, and still returns each name once.

# shellcheck source=tests/mount/common.bash
source "$REPO/tests/mount/common.bash"

# Prints the names of $A, and runs the next command after each 300 of them.
list_while() { # COMMAND...
    perl -e 'opendir my $directory, $ENV{A} or die;
        while (defined(my $name = readdir $directory)) {
            print "$name\n";
            next if ++$count % 300 or not @ARGV;
            system(shift) == 0 or die;
        }
        die "the listing ended early" if @ARGV' "$@"
}

test_a_listing_returns_each_lasting_name_once_while_the_directory_changes() {
    alone
    seq -f 'create kept-%g' 3000 | quorumfs txn .
    list_while \
        "seq -f 'create passing-%g' 30000 | quorumfs txn ." \
        "seq 3000 | sed 's/.*/create new\nmv new kept-&/' | quorumfs txn ." \
        true true true true \
        "seq -f 'rm passing-%g' 30000 | quorumfs txn ." \
        "seq 3000 | sed 's/.*/rm kept-&\ncreate kept-&/' | quorumfs txn ." >"$SCRATCH/listed"
    assert_equal "$(seq -f 'kept-%g' 3000 | sort)" "$(grep kept- "$SCRATCH/listed" | sort)"
    assert_quiet uniq -d <(sort "$SCRATCH/listed")
}

test_seekdir_returns_to_a_name_after_those_before_it_are_gone() {
    alone
    seq -f 'create %g' 2000 | quorumfs txn .
    perl -e 'opendir my $directory, "." or die;
        my @before = map { scalar readdir $directory } 1 .. 1900;
        my $place = telldir $directory;
        my @rest = readdir $directory;
        unlink(grep /\d/, @before) == 1898 or die;
        seekdir $directory, $place;
        "@rest" eq join(" ", readdir $directory) and @rest == 102 or die'
    assert_equal 102 "$(find . -type f | wc -l)"
    rm -r "$A"
    assert is_gone "$A"
}

test_a_small_listing_gains_no_name_that_is_made_after_it_began() {
    alone
    touch first
    assert prints '. .. first' perl -e 'opendir my $directory, "." or die;
        my $dot = readdir $directory;
        mkdir or die for 1 .. 200;
        print join " ", $dot, readdir $directory'
}
