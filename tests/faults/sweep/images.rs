//! Images, samplers and pipes.

use cl::{
    Image,
    enums::{AddressingMode, FilterMode},
    pixel::Rgba,
};

use super::{both_orders, in_order};

type Pixel = Rgba<u32>;

#[test]
fn transfers_copies_and_maps() {
    both_orders().run(|queue| {
        let mut a = again!(Image::<Pixel>::builder(queue, [2, 1]).upload(&[[1; 4], [2; 4]]));
        let mut b = again!(Image::<Pixel>::builder(queue, [2, 1]).zeros());
        again!(queue.write_image(&mut a.region_mut([1, 0], [1, 1])?, &[[3; 4]]));
        again!(queue.copy_image(&a, &mut b));
        again!(queue.map_image_mut(&mut b)).row_mut(0, 0).unwrap()[0][0] += 1;
        let mut buffer = again!(queue.zeros::<[u32; 4]>(2));
        again!(queue.copy_from_image(&b, &mut buffer));
        again!(queue.copy_to_image(&buffer, &mut a));
        assert_eq!(again!(queue.download_image(&a)), [[2, 1, 1, 1], [3; 4]]);
        Ok(())
    });
}

#[test]
fn an_image_over_a_buffer() {
    both_orders().run(|queue| {
        let builder = Image::<Pixel>::builder(queue, 2);
        let over = |buffer| {
            builder.over(buffer).or_else(|error| builder.over(error.recover().expect("the buffer")))
        };
        let mut image = over(again!(queue.filled([1; 4], 2)))?;
        again!(queue.write_image(&mut image.region_mut(0, 1)?, &[[2; 4]]));
        let buffer = image.into_buffer()?;
        assert_eq!(again!(queue.download(&buffer)), [[2; 4], [1; 4]]);
        let image = over(buffer)?;
        assert_eq!(again!(queue.download_image(&image)), [[2; 4], [1; 4]]);
        Ok(())
    });
}

#[test]
fn a_sampler() {
    const SOURCE: &str =
        "kernel void look(read_only image2d_t from, sampler_t by, global uint *x) {
        *x += read_imageui(from, by, (int2)(5, 0)).x;
    }";
    in_order().run_with_program(SOURCE, |queue, program| {
        let (context, look) = (queue.context(), again!(program.kernel("look")));
        let image = again!(Image::<Pixel>::builder(queue, [2, 1]).upload(&[[1; 4], [2; 4]]));
        let sampler = again!(context.sampler(AddressingMode::CLAMP_TO_EDGE, FilterMode::NEAREST));
        let mut x = again!(queue.zeros::<u32>(1));
        // SAFETY: one work-item, which writes one element.
        again!(unsafe { queue.launch(&look, 1, (&image, &sampler, &mut x)) });
        assert_eq!(again!(queue.download(&x)), [2]);
        Ok(())
    });
}

#[test]
fn a_pipe() {
    const SOURCE: &str = "
    kernel void put(write_only pipe int to) { int n = 7; write_pipe(to, &n); }
    kernel void take(read_only pipe int from, global int *x) { int n = 0; read_pipe(from, &n); *x = n; }";
    in_order().run_with_program(SOURCE, |queue, program| {
        let (put, take) = (again!(program.kernel("put")), again!(program.kernel("take")));
        let (mut pipe, mut x) = (again!(queue.context().pipe::<i32>(4)), again!(queue.zeros(1)));
        // SAFETY: one work-item, for one packet and one element.
        unsafe {
            again!(queue.launch(&put, 1, (&mut pipe,)));
            again!(queue.launch(&take, 1, (&mut pipe, &mut x)));
        }
        assert_eq!(again!(queue.download::<i32>(&x)), [7]);
        Ok(())
    });
}
