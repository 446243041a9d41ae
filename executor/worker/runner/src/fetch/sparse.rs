//! Which maps have blocks for which reduce partition, in a shuffle that is mostly empty.
//!
//! Unions in a loop give a few rows tens of thousands of partitions. Asking every map on behalf of
//! every reduce partition would then take the square of that.

use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use firesteel_protocol::control::Locations;
use firesteel_protocol::data::PageRequest;
use futures::future::try_join_all;
use tokio::sync::OnceCell;

use super::Fetcher;
use super::cursor::Holder;
use super::read::by_holder;

/// With fewer maps, asking them all costs less than a round trip to their holders.
const MIN_MAPS: usize = 512;
/// An ordinary read then finds out what is wrong with the holder.
const PATIENCE: Duration = Duration::from_secs(2);

/// Holds for one set of locations only.
pub struct Directory {
    locations: Arc<Locations>,
    /// Each reduce partition and map that share a block, sorted. `None` if they are too many.
    pairs: OnceCell<Option<Vec<(u32, u32)>>>,
}

impl Fetcher {
    /// Those of `maps` that may have blocks for `reduces`, in order.
    pub(super) async fn maps_to_read(
        &self,
        locations: &Arc<Locations>,
        maps: Range<u32>,
        reduces: &Range<u32>,
    ) -> Vec<u32> {
        if maps.len() < MIN_MAPS {
            return maps.collect();
        }
        let directory = self.directory(locations);
        let Ok(Some(pairs)) = directory.pairs.get_or_try_init(|| self.list(locations)).await else {
            return maps.collect();
        };
        let first = |reduce| pairs.partition_point(|(listed, _)| *listed < reduce);
        let listed = pairs[first(reduces.start)..first(reduces.end)].iter().map(|(_, map)| *map);
        let mut listed: Vec<_> = listed.filter(|map| maps.contains(map)).collect();
        listed.sort_unstable();
        listed.dedup();
        listed
    }

    fn directory(&self, locations: &Arc<Locations>) -> Arc<Directory> {
        let new =
            || Arc::new(Directory { locations: Arc::clone(locations), pairs: OnceCell::new() });
        let mut directories = self.directories.lock();
        let directory = directories.entry(locations.shuffle).or_insert_with(new);
        if !Arc::ptr_eq(&directory.locations, locations) {
            *directory = new();
        }
        Arc::clone(directory)
    }

    async fn list(&self, locations: &Locations) -> Result<Option<Vec<(u32, u32)>>, ()> {
        let maps_by_holder = by_holder(locations, 0..locations.executors.len() as u32);
        let listings = maps_by_holder.into_iter().map(async |(executor, maps)| {
            let peer = locations.peers.iter().find(|peer| peer.executor == executor).ok_or(())?;
            let Locations { shuffle, generation, .. } = *locations;
            let request = PageRequest { shuffle, generation, maps, ..PageRequest::default() };
            match self.holder(peer).map_err(drop)? {
                Holder::Local(store) => Ok::<_, ()>(store.list(&request)),
                Holder::Peer(mut client, io) => {
                    let listing =
                        async move { tokio::time::timeout(PATIENCE, client.list(request)).await };
                    Ok(io
                        .spawn(listing)
                        .await
                        .map_err(drop)?
                        .map_err(drop)?
                        .map_err(drop)?
                        .into_inner())
                }
            }
        });
        let listings = try_join_all(listings).await?;
        Ok(listings.iter().all(|listing| listing.complete).then(|| {
            let pairs = listings
                .into_iter()
                .flat_map(|listing| listing.reduces.into_iter().zip(listing.maps));
            let mut pairs: Vec<_> = pairs.collect();
            pairs.sort_unstable();
            pairs
        }))
    }
}
